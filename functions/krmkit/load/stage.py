"""A private temporary folder that mirrors the files of one build, so that the repository is never written to."""

import os
import re
import tempfile
from contextlib import ExitStack, suppress
from itertools import count
from typing import BinaryIO, Self

from krm_sdk import KrmError, View

_OWN_NAME = re.compile(r"/\.krmkit-\d+(/|$)")


class Stage(ExitStack):
    """The temporary mirror, addressed by real absolute paths. It links only to files, so no write passes through."""

    def __enter__(self) -> Self:
        # Left to itself, tempfile would fall back on the working directory, which is the repository.
        parent = os.environ.get("TMPDIR") or "/tmp"
        try:
            folder = self.enter_context(tempfile.TemporaryDirectory(prefix="krmkit-", dir=parent))
        except OSError as error:
            problem = f"a build needs a temporary folder, and cannot make one in {parent}: {error.strerror}"
            raise KrmError(problem, advice="set TMPDIR to a writable folder") from None
        self.scratch = os.path.realpath(folder)
        self._tree = os.path.join(self.scratch, "tree")
        self._numbers = count()
        self._written: set[str] = set()
        self._in_memory: list[tuple[BinaryIO, bytes | None]] = []
        return self

    @property
    def descriptors(self) -> list[int]:
        """The descriptors that a program needs in order to read the files held in memory."""
        return [file.fileno() for file, _ in self._in_memory]

    @property
    def holds_decrypted_values(self) -> bool:
        return any(encrypted is not None for _, encrypted in self._in_memory)

    def mirror(self, path: str) -> str:
        return self._tree + path

    def unmirror(self, text: str) -> str:
        return text.replace(self._tree, "")

    def join(self, folder: str, entry: str, at: View) -> str:
        """Return the path that kustomize makes of an entry: it drops `..` before it follows any link."""
        path = os.path.normpath(os.path.join(folder, entry))
        climbs_out = os.path.normpath(os.path.join(self.mirror(folder), entry)) != self.mirror(path).rstrip(os.sep)
        if "\0" in entry or _OWN_NAME.search(path) or (climbs_out and not os.path.isabs(entry)):
            raise KrmError("this is not the path of a file", at, advice="correct it")
        return path

    def new_name(self) -> str:
        return f".krmkit-{next(self._numbers)}"

    def link(self, path: str, target: str) -> None:
        with suppress(FileExistsError):
            os.symlink(target, self._prepare(path))

    def copy(self, path: str, content: bytes) -> None:
        """Stage a file as the repository has it, unless krmkit has written its own version."""
        if path not in self._written:
            with open(self._cleared(path), "xb") as file:
                file.write(content)

    def write(self, path: str, content: bytes) -> None:
        """Stage krmkit's own version of a file. No link or copy replaces it."""
        self._written.add(path)
        with open(self._cleared(path), "xb") as file:
            file.write(content)

    def hold(self, path: str, plaintext: bytes, encrypted: bytes | None = None) -> None:
        """Give a file content that stays in memory. `encrypted` is for `swap_in_ciphertext`."""
        if not hasattr(os, "memfd_create"):
            raise KrmError(
                "only Linux can hand decrypted data to a build without writing it to disk", advice="run the image"
            )
        file = self.enter_context(open(os.memfd_create("krmkit"), "wb"))  # noqa: SIM115
        file.write(plaintext)
        file.flush()
        self._in_memory.append((file, encrypted))
        self._written.add(path)
        os.symlink(f"/dev/fd/{file.fileno()}", self._cleared(path))

    def swap_in_ciphertext(self) -> None:
        """Put the encrypted values files back, for a second run whose errors can be shown."""
        for file, encrypted in self._in_memory:
            if encrypted is not None:
                file.seek(0)
                file.truncate()
                file.write(encrypted)
                file.flush()

    def _cleared(self, path: str) -> str:
        with suppress(FileNotFoundError):
            os.remove(staged := self._prepare(path))
        return staged

    def _prepare(self, path: str) -> str:
        os.makedirs(os.path.dirname(staged := self.mirror(path)), exist_ok=True)
        return staged
