"""A private temporary folder that mirrors the files of one build, so that the repository is never written to."""

import os
import tempfile
from contextlib import ExitStack, suppress
from itertools import count
from typing import BinaryIO, Self

from krm_sdk import KrmError, View


class Stage(ExitStack):
    """Takes real, absolute paths. It links only to files, so nothing can be written through it."""

    def __enter__(self) -> Self:
        # Left to itself, tempfile would fall back on the working directory, which is the repository.
        parent = os.environ.get("TMPDIR") or "/tmp"
        try:
            folder = self.enter_context(tempfile.TemporaryDirectory(prefix="krmkit-", dir=parent))
        except OSError as error:
            problem = f"a build needs a temporary folder, and cannot make one in {parent}: {error.strerror}"
            raise KrmError(f"{problem}; set TMPDIR to a writable folder") from None
        self.scratch = os.path.realpath(folder)
        self._tree = os.path.join(self.scratch, "tree")
        self._numbers = count()
        self._in_memory: list[tuple[BinaryIO, bytes | None]] = []
        return self

    @property
    def descriptors(self) -> list[int]:
        """Those that a program needs in order to read what is held in memory."""
        return [file.fileno() for file, _ in self._in_memory]

    @property
    def holds_decrypted_values(self) -> bool:
        return any(encrypted is not None for _, encrypted in self._in_memory)

    def mirror(self, path: str) -> str:
        return self._tree + path

    def unmirror(self, text: str) -> str:
        return text.replace(self._tree, "")

    def join(self, folder: str, entry: str, at: View) -> str:
        """The path that kustomize makes of an entry: it drops `..` before it follows any link."""
        path = os.path.normpath(os.path.join(folder, entry))
        climbs_out = os.path.normpath(os.path.join(self.mirror(folder), entry)) != self.mirror(path).rstrip(os.sep)
        if "\0" in entry or (climbs_out and not os.path.isabs(entry)):
            raise KrmError("this is not the path of a file; correct it", at)
        return path

    def new_name(self) -> str:
        return f".krmkit-{next(self._numbers)}"

    def link(self, path: str, target: str) -> None:
        with suppress(FileExistsError):
            os.symlink(target, self._prepare(path))

    def write(self, path: str, content: bytes) -> None:
        staged = self._prepare(path)
        with suppress(FileNotFoundError):
            os.remove(staged)
        with open(staged, "xb") as file:
            file.write(content)

    def hold(self, path: str, plaintext: bytes, encrypted: bytes | None = None) -> None:
        """Give a file content that stays in memory. `encrypted` is for `swap_in_ciphertext`."""
        if not hasattr(os, "memfd_create"):
            raise KrmError("only Linux can hand decrypted data to a build without writing it to disk; run the image")
        file = self.enter_context(open(os.memfd_create("krmkit"), "wb"))  # noqa: SIM115
        file.write(plaintext)
        file.flush()
        self._in_memory.append((file, encrypted))
        self.link(path, f"/dev/fd/{file.fileno()}")

    def swap_in_ciphertext(self) -> None:
        """Put the encrypted values files back, for a second run whose errors can be shown."""
        for file, encrypted in self._in_memory:
            if encrypted is not None:
                file.seek(0)
                file.truncate()
                file.write(encrypted)
                file.flush()

    def _prepare(self, path: str) -> str:
        os.makedirs(os.path.dirname(staged := self.mirror(path)), exist_ok=True)
        return staged
