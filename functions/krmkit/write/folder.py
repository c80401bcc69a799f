"""An output folder as it is on disk: its files, and which of them are krmkit's."""

import os
import stat
from collections.abc import Set
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, parse_objects
from krmkit.record import RECORD, UNKNOWN, Version, is_stamped, read_record


class Existing(NamedTuple):
    content: bytes
    mode: int
    is_decrypted: bool = False
    # It is in the record, but is not what a render wrote.
    is_edited: bool = False
    # It is in the record, and nothing shows whether it is still what a render wrote.
    may_be_edited: bool = False

    def objects(self, source: str) -> list[KubeObject]:
        objects = parse_objects(self.content, source=source)
        for item in objects:
            item.sensitive = self.is_decrypted
        return objects


class FileChange(NamedTuple):
    name: str
    before: Existing | None
    # None if the file is removed.
    content: bytes | None
    items: list[KubeObject]
    # The hidden file that keeps what the user had written into it.
    copy: str = ""

    @property
    def is_decrypted(self) -> bool:
        return any(item.sensitive for item in self.items)


class Folder:
    def __init__(self, path: str, *, subfolders: Set[str] = frozenset()) -> None:
        """`subfolders` keep records of their own. The files of other recorded subfolders count as this folder's."""
        self.path = path
        self.subfolders = subfolders
        self.record = read_record(path)
        self.owned = dict(self.record.files)
        self.is_subfolder = False
        # The paths that the folder was rendered from. For a cluster's folder, the fleet's record has them.
        self.earlier_inputs = [os.path.normpath(os.path.join(path, name)) for name in sorted(self.record.inputs)]
        # The records of those other subfolders.
        self.nested_records: list[str] = []
        self._has_no_link = {"": True}
        for name in sorted(self.record.folders - subfolders):
            if self.has_no_link(name):
                nested = Folder(os.path.join(path, name))
                self.own({f"{name}/{file}": versions for file, versions in nested.owned.items()})
                self.nested_records += [f"{name}/{file}" for file in (*nested.nested_records, RECORD)]

    def own(self, files: dict[str, Set[Version]]) -> None:
        for name, versions in files.items():
            self.owned[name] = self.owned.get(name, frozenset()) | versions

    def subfolder(self, name: str) -> "Folder":
        """Return one cluster's folder, which also owns the files that this record lists in it."""
        folder = Folder(os.path.join(self.path, name))
        folder.own(self._owned_by_subfolder.get(name, {}))
        folder.is_subfolder, folder.earlier_inputs = True, folder.earlier_inputs or self.earlier_inputs
        return folder

    @cached_property
    def _owned_by_subfolder(self) -> dict[str, dict[str, Set[Version]]]:
        found: dict[str, dict[str, Set[Version]]] = {}
        for name, versions in self.owned.items():
            first, _, rest = name.partition("/")
            if rest:
                found.setdefault(first, {})[rest] = versions
        return found

    def has_no_link(self, name: str) -> bool:
        """Return whether the path to a subfolder has no link in it."""
        if name not in self._has_no_link:
            is_link = os.path.islink(os.path.join(self.path, name))
            self._has_no_link[name] = not is_link and self.has_no_link(os.path.dirname(name))
        return self._has_no_link[name]

    def read(self, name: str) -> Existing | None:
        """Return a file, or None unless it is a regular file that is reached through no link."""
        path = os.path.join(self.path, name)
        try:
            status = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not stat.S_ISREG(status.st_mode) or not self.has_no_link(os.path.dirname(name)):
            return None
        with open(path, "rb") as file:
            content = file.read()
        versions, mode = self.owned.get(name, frozenset()), stat.S_IMODE(status.st_mode)
        # In a record with no notes, only the mode tells.
        is_decrypted = any(old.is_decrypted or (old.checksum == UNKNOWN and mode == 0o600) for old in versions)
        matching = [old for old in versions if old.matches(content)]
        is_sure = any(old.checksum != UNKNOWN and (not old.is_decrypted or is_stamped(status)) for old in matching)
        return Existing(content, mode, is_decrypted, bool(versions) and not matching, bool(matching) and not is_sure)

    @cached_property
    def objects(self) -> list[KubeObject]:
        """The objects that the previous render wrote, from the files that can still be parsed."""
        found = []
        for name in sorted(self.owned):
            with suppress(KrmError):
                existing = self.read(name)
                for item in existing.objects(os.path.join(self.path, name)) if existing else ():
                    item.path = name
                    found.append(item)
        return found


def folders_above(name: str) -> list[str]:
    """Return the folders above a path, nearest first."""
    parts = name.split("/")
    return ["/".join(parts[:length]) for length in range(len(parts) - 1, 0, -1)]
