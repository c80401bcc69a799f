"""Git repositories and a chart repository, served on loopback for source-controller."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.rigs.tools import run

_REFS, _PACK = "/info/refs?service=git-upload-pack", "/git-upload-pack"
_NO_CONFIG = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}


class _Handler(SimpleHTTPRequestHandler):
    """Serves files, and each work tree by git's smart protocol."""

    def do_GET(self):
        if not self.path.endswith(_REFS):
            return super().do_GET()
        refs = self._upload_pack(_REFS, "--advertise-refs")
        return self._reply("advertisement", b"001e# service=git-upload-pack\n0000" + refs)

    def do_POST(self):
        self._reply("result", self._upload_pack(_PACK, stdin=self.rfile.read(int(self.headers["Content-Length"]))))

    def log_message(self, *_):
        pass

    def _upload_pack(self, suffix, *flags, stdin=b""):
        folder = self.translate_path(self.path.removesuffix(suffix))
        done = run("git", "upload-pack", "--stateless-rpc", *flags, folder, stdin=stdin, env=_NO_CONFIG, check=False)
        return done.stdout.encode(errors="surrogateescape")

    def _reply(self, kind, body):
        self.send_response(200)
        self.send_header("Content-Type", f"application/x-git-upload-pack-{kind}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def serve(folder):
    """Yield the URL of the folder."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def commit(folder):
    """Commit all that is in the folder to `main`, and return the revision as Flux writes it."""

    def git(*arguments):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
        return run("git", *identity, *arguments, cwd=folder, env=_NO_CONFIG).stdout.strip()

    git("init", "--initial-branch=main")
    git("add", "--all")
    git("commit", "--allow-empty", "--message=change")
    return f"main@sha1:{git('rev-parse', 'HEAD')}"
