"""Reads the input files of one command, each once, within one limit on their total size."""

import os
import sys

from krm_sdk import KrmError, KubeObject, Location, Results, parse_objects
from krmkit.files import MAX_INPUT_BYTES, read_bytes
from krmkit.load.lists import items_of_encrypted_lists, warn_of_dropped_fields
from krmkit.root import is_under


class Reader:
    def __init__(self, base: str, output: str | None, results: Results) -> None:
        """File names start at `base`. `output` is the output folder's real path."""
        self._base, self._output, self._results = base, output, results
        self._bytes_left = MAX_INPUT_BYTES
        # The objects of each file that was read, by its real path.
        self.files: dict[str, list[KubeObject]] = {}
        # The bytes of each of those files that lies in the output folder.
        self.contents: dict[str, bytes] = {}
        self.in_encrypted_lists: list[KubeObject] = []

    def read(self, name: str) -> list[KubeObject]:
        """Return a file's objects, or none if it was read already, as a config or through another PATH."""
        real = os.path.realpath(path := os.path.normpath(os.path.join(self._base, name)) if self._base else name)
        if real in self.files:
            return []
        if is_pipe(path):
            with open(path, "rb") as pipe:
                data = pipe.read(self._bytes_left + 1)
        else:
            data = read_bytes(path)
        is_in_output = bool(self._output and is_under(real, self._output))
        self.files[real] = self._parse(data, name, is_in_output=is_in_output)
        if is_in_output:
            self.contents[real] = data
        return self.files[real]

    def is_empty(self, name: str) -> bool:
        return not self.files[os.path.realpath(os.path.join(self._base, name))]

    def read_stdin(self) -> list[KubeObject]:
        return self._parse(sys.stdin.buffer.read(self._bytes_left + 1) if sys.stdin else b"", "<stdin>")

    def count(self, size: int, source: str) -> None:
        if size > self._bytes_left:
            self._bytes_left = 0
            raise KrmError(f"the input is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB", Location(file=source))
        self._bytes_left -= size

    def _parse(self, data: bytes, source: str, *, is_in_output: bool = False) -> list[KubeObject]:
        self.count(len(data), source)
        objects = parse_objects(data, source=source)
        self.in_encrypted_lists += items_of_encrypted_lists(objects, data, source)
        if not is_in_output:
            warn_of_dropped_fields(data, source, self._results)
        return objects


def is_pipe(name: str) -> bool:
    """Return whether this is the name that a shell gives to `<(command)` or to stdin."""
    return name.startswith(("/dev/fd/", "/proc/self/fd/")) or name == "/dev/stdin"
