"""Calls the sops binary. Its stderr can quote plaintext, so it is never read."""

import os
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from krm_sdk import KrmError
from krmkit.kube.scalars import as_text
from krmkit.sops.formats.file import Opened, SopsFile
from krmkit.sops.metadata import Metadata

from .access import Access

_DEFAULT_SECONDS = 20
_NO_KEY = 128
# A value that does not decrypt, a MAC that does not, a wrong MAC, and none.
_ALTERED = (24, 25, 51, 52)
_COMMENT_IN_LIST = (
    "sops cannot read back an encrypted comment in a list under encrypted_comment_regex, which is a fault of sops; "
    "delete the list items that end in `type:comment]`, which the MAC does not cover"
)


class Binary:
    def __init__(self, access: Access, *, verify: bool) -> None:
        self._access = access
        self._verify = verify
        # A relative folder on PATH would let the repository supply the program.
        folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
        self.program = shutil.which("sops", path=os.pathsep.join(folders))
        self._seconds = _time_limit()
        self._has_hung = False

    def open(self, file: SopsFile, metadata: Metadata) -> Opened | None:
        """Decrypt a file, or return None if no key fits. `metadata` lists only the keys that are allowed."""
        service = self._access.key_service
        if self._has_hung:
            raise KrmError("not tried, since sops did not answer for another file", file.at)
        try:
            done = self._run(file, metadata)
        except subprocess.TimeoutExpired:
            self._has_hung = True
            what = f"the key service at {service}" if service else "the servers of this file's keys"
            problem = f"sops did not answer within {self._seconds:g} s; check {what}, or raise KRMKIT_SOPS_TIMEOUT"
            raise KrmError(problem, file.at) from None
        except OSError as error:
            raise KrmError(
                f"cannot run {self.program}: {error.strerror}", file.at, advice="install sops again"
            ) from None
        if done.returncode == 0:
            return Opened(file.read_printed(done.stdout), printed=done.stdout)
        if done.returncode in _ALTERED and file.misleads_sops:
            raise KrmError(_COMMENT_IN_LIST, file.at)
        if done.returncode in _ALTERED:
            raise file.altered("sops finds that the MAC or a value does not match")
        if done.returncode != _NO_KEY:
            raise KrmError(
                f"sops failed with status {done.returncode}", file.at, advice="run `sops decrypt` on it to see why"
            )
        if service.startswith("unix://") and (reason := _refusal(service.removeprefix("unix://"))):
            raise KrmError(f"the key service at {service} does not answer: {reason}", file.at, advice="start it")
        return None

    def _run(self, file: SopsFile, metadata: Metadata) -> subprocess.CompletedProcess[bytes]:
        access = self._access
        command = [str(self.program), "--config", os.devnull, "decrypt"]
        command += ["--input-type", file.format, "--output-type", file.format]
        command += [] if self._verify else ["--ignore-mac"]
        environment = access.environment()
        if tenant := access.tenant:
            if tenant.key_service:
                has_own_keys = bool(tenant.age_key_files or tenant.gnupg_home)
                # sops ignores the first flag if it stands before `decrypt`.
                command += [f"--enable-local-keyservice={as_text(has_own_keys)}", "--keyservice", tenant.key_service]
            if ssh_file := access.age.ssh_file_for([key for group in metadata.groups for key in group]):
                environment["SOPS_AGE_SSH_PRIVATE_KEY_FILE"] = ssh_file
        with _handing_over(access.age.lines if tenant else [], environment) as descriptors:
            return subprocess.run(
                command,
                input=file.with_metadata(metadata),
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=environment,
                cwd="/" if tenant else None,
                pass_fds=descriptors,
                timeout=self._seconds,
                check=False,
            )


@contextmanager
def _handing_over(identities: list[str], environment: dict[str, str]) -> Iterator[list[int]]:
    """Pass identities to sops in a memory file. A pipe will not do, since sops reads it once for each recipient."""
    text = "".join(f"{line}\n" for line in identities)
    if not text or not hasattr(os, "memfd_create"):
        environment |= {"SOPS_AGE_KEY": text} if text else {}
        yield []
        return
    with open(os.memfd_create("age-keys"), "w") as memory:
        memory.write(text)
        memory.flush()
        environment["SOPS_AGE_KEY_FILE"] = f"/dev/fd/{memory.fileno()}"
        yield [memory.fileno()]


def _time_limit() -> float:
    try:
        seconds = float(os.environ.get("KRMKIT_SOPS_TIMEOUT") or _DEFAULT_SECONDS)
    except ValueError:
        seconds = 0
    if not 0 < seconds <= 86400:
        raise KrmError(f"KRMKIT_SOPS_TIMEOUT must be a number of seconds, such as {_DEFAULT_SECONDS}")
    return seconds


def _refusal(path: str) -> str | None:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        try:
            probe.connect(path)
        except OSError as error:
            return error.strerror or "no connection"
    return None
