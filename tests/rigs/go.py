"""Programs of the Go module in tests/go, which `make setup` installs Go for.

    go_program("./cmd/flux-oracle")               # its path, for a package of the module or a `tool` of go.mod
    with Oracle("flux-oracle") as oracle:
        oracle.ask(text="${A}", strict=True)      # the answer; raises Refused with the library's message

Go's own cache keeps each build, so only the first takes minutes. Without Go or the modules, a test skips with a
reason, or fails in CI.
"""

import fcntl
import json
import subprocess
from functools import cache

from tests.rigs.tools import REPOSITORY, TOOLS, environment, require, run, unavailable

MODULE = REPOSITORY / "tests" / "go"
PROGRAMS = TOOLS / "go-programs"
# Read once, because tests change HOME, below which Go keeps its caches.
HOME = {name: environment().get(name) for name in ("HOME", "XDG_CACHE_HOME")}


class Refused(Exception):
    """The library under test returned an error."""


def go_program(package):
    __tracebackhide__ = True
    require("go")
    built = _build(package)
    if isinstance(built, str):
        unavailable(f"the Go modules of {package} cannot be downloaded: {built}")
    return built


@cache
def _build(package):
    """Return the program's path, or why its modules cannot be had. A compiler's error fails the test."""
    options = {"cwd": MODULE, "env": HOME, "timeout": 3600}
    PROGRAMS.mkdir(parents=True, exist_ok=True)
    with (PROGRAMS / ".lock").open("w") as lock:
        # Test processes would otherwise compile the same packages at once.
        fcntl.flock(lock, fcntl.LOCK_EX)
        download = run("go", "mod", "download", check=False, **options)
        if download.returncode:
            return download.stderr.strip().rpartition("\n")[2]
        program = PROGRAMS / package.removeprefix("./") / "program"
        run("go", "build", "-trimpath", "-o", program, package, **options)
    return program


class Oracle(subprocess.Popen):
    """A running program of tests/go/cmd. Its `request` type lists the fields that `ask` takes."""

    def __init__(self, name):
        super().__init__([go_program(f"./cmd/{name}")], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, **request):
        print(json.dumps(request), file=self.stdin, flush=True)
        reply = json.loads(self.stdout.readline())
        if "error" in reply:
            raise Refused(reply["error"])
        return reply["value"]
