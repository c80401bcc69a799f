"""The list of files that a render wrote, which are the only ones that the next may replace or remove.

Below a header, a line names a file, or with a final slash a folder that has a record of its own. A line that starts
with `#` and a tab is a note, mostly on the file above it. No name holds a tab, so a reader of names skips the notes.
"""

import os
from binascii import crc32
from collections.abc import Mapping, Set
from typing import NamedTuple

RECORD = ".krmkit-files"
_HEADER = "# Files that `krmkit render` wrote here, and removes once it no longer renders them. Format 1, with notes."
_NOTE = "#\t"
_EMPTY = _NOTE + "empty input "
_INPUT = _NOTE + "input "
# The checksums of a file that was recorded without one, and of one that holds something of the user's.
UNKNOWN, EDITED = "unknown", "edited"
# In nanoseconds.
_MILLISECOND, _STAMP = 1_000_000, 314_100


class Version(NamedTuple):
    """What a render wrote into a file."""

    checksum: str = UNKNOWN
    is_decrypted: bool = False
    # The folder was its own input, so the file follows from the others in it.
    is_in_place: bool = False

    def matches(self, data: bytes) -> bool:
        return self.checksum in (UNKNOWN, checksum(data, is_decrypted=self.is_decrypted))


class Record(NamedTuple):
    # A file has several versions while a render replaces it.
    files: Mapping[str, Set[Version]] = {}
    folders: Set[str] = frozenset()
    # The inputs that held no object, and so cannot have lost any since.
    empty_inputs: Set[str] = frozenset()
    has_notes: bool = True
    # The paths that were rendered, relative to the folder.
    inputs: Set[str] = frozenset()

    def to_bytes(self) -> bytes:
        lines = [_HEADER, *sorted(_EMPTY + name for name in self.empty_inputs if name.isprintable())]
        lines += sorted(_INPUT + name for name in self.inputs if name.isprintable())
        for name in sorted(self.files):
            lines.append(name)
            for version in sorted(self.files[name]):
                flags = " decrypted" * version.is_decrypted + " in-place" * version.is_in_place
                lines.append(_NOTE + version.checksum + flags)
        lines += sorted(f"{name}/" for name in self.folders)
        return "".join(f"{line}\n" for line in lines).encode()


def checksum(data: bytes, *, is_decrypted: bool) -> str:
    """Return a file's checksum, without its line endings, which git may change.

    For a decrypted file it is only the number of lines, since more would help guessing.
    """
    if is_decrypted:
        return str(data.count(b"\n")) + "-lines"
    return format(crc32(data.replace(b"\r", b"")), "08x")


def stamp(path: str) -> None:
    """Give a decrypted file a modification time that ends in known digits, which any edit changes.

    This shows an edit as a checksum would, and says nothing of the content.
    """
    time = os.stat(path).st_mtime_ns // _MILLISECOND * _MILLISECOND + _STAMP
    os.utime(path, ns=(time, time))


def is_stamped(status: os.stat_result) -> bool:
    return status.st_mtime_ns % _MILLISECOND == _STAMP


def is_safe(name: str) -> bool:
    """Return whether a name stays inside the folder, and is no hidden file such as git's own."""
    return name.isprintable() and all(part and part[0] != "." for part in name.split("/"))


def read_record(folder: str) -> Record:
    path = os.path.join(folder, RECORD)
    if not os.path.isfile(path):
        return Record(has_notes=False)
    with open(path, encoding="utf-8", errors="replace") as file:
        header, *lines = file.read().split("\n")
    files: dict[str, set[Version]] = {}
    folders, empty_inputs, inputs = set(), set(), set()
    versions: set[Version] = set()
    for line in lines:
        if line.startswith(_EMPTY):
            empty_inputs.add(line.removeprefix(_EMPTY))
        elif line.startswith(_INPUT):
            inputs.add(line.removeprefix(_INPUT))
        elif line.startswith(_NOTE):
            value, *flags = line.removeprefix(_NOTE).split(" ")
            versions.add(Version(value, "decrypted" in flags, "in-place" in flags))
        elif line.endswith("/") and is_safe(line[:-1]):
            folders.add(line[:-1])
        # What git leaves in a conflict names no file.
        elif not line.startswith(("<<<<<<<", "|||||||", "=======", ">>>>>>>")):
            versions = files.setdefault(line, set()) if is_safe(line) else set()
    known = {name: versions or {Version()} for name, versions in files.items()}
    return Record(known, folders, empty_inputs, header.endswith(_HEADER), inputs)
