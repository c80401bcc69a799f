"""Works out what a render changes in a folder, and refuses what would lose or leak something. It writes nothing."""

import os
from collections.abc import Set
from itertools import count
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location
from krmkit.record import EDITED, RECORD, UNKNOWN, Record, Version, checksum
from krmkit.sops import CIPHERTEXT
from krmkit.steps.engine.outcome import Outcome
from krmkit.steps.inputs import Inputs

from .files import by_file, content_of
from .folder import Existing, FileChange, Folder, folders_above
from .leftovers import refuse_leftovers
from .removals import Removals
from .whole_files import refuse_keyless_items, require_one_data_key, require_rewritable
from .writer import CHANGED_MEANWHILE


class FolderChanges(NamedTuple):
    folder: Folder
    files: list[FileChange]
    record: Record
    is_in_place: bool

    @property
    def changes_record(self) -> bool:
        """Whether the record changes in more than the paths of the inputs, which may differ between machines."""
        existing, record = self.folder.read(RECORD), self.record._replace(inputs=self.folder.record.inputs)
        return existing is None or existing.content.replace(b"\r", b"") != record.to_bytes()

    @property
    def has_other_inputs(self) -> bool:
        return bool(self.folder.record.inputs) and self.folder.record.inputs != self.record.inputs

    @property
    def is_needed(self) -> bool:
        """Whether the folder is out of date. A record that only lacks its notes is not."""
        old, new = self.folder.record, self.record
        if self.files or old.has_notes or self.folder.read(RECORD) is None:
            return bool(self.files) or self.changes_record
        return self.is_in_place or (old.files.keys(), old.folders) != (new.files.keys(), new.folders)


class Comparison:
    """Compares one folder with the rendered objects. Problems go to the outcome's results."""

    def __init__(self, folder: Folder, outcome: Outcome, inputs: Inputs, *, plaintext: bool, allow_empty: bool) -> None:
        self._folder = folder
        self._outcome = outcome
        self._results = outcome.results
        self._inputs = inputs
        self._plaintext = plaintext
        self._allow_empty = allow_empty
        self._files = by_file(outcome.printed, outcome.results)
        self._changes: list[FileChange] = []
        self._recorded: dict[str, Set[Version]] = {}
        self._removed: set[str] = set()
        self._usable: set[str] = set()
        # The inputs in files that are rendered in place, and stay as they are.
        self._untouched: set[KubeObject] = set()

    def changes(self, rendered_apart: Set[str] = frozenset()) -> FolderChanges:
        """Return the folder's changes, but for the subfolders in `rendered_apart`, which are compared separately."""
        folder = self._folder
        for name in sorted(folder.owned.keys() - self._files.keys()):
            if "/" not in name or name.partition("/")[0] not in rendered_apart:
                self._plan_removal(name)
        self._removed = {change.name for change in self._changes if not change.copy}.union(folder.nested_records)
        for name, items in self._files.items():
            with self._results.collecting():
                self._plan_write(name, items)
        for name in sorted(rendered_apart):
            with self._results.collecting():
                self._require_folder(name, Location())
        if not self._allow_empty:
            Removals(folder, self._changes, self._outcome.printed, self._inputs).refuse_if_unread(self._results)
        refuse_leftovers(folder, self._files.keys(), self._outcome, self._inputs)
        refuse_keyless_items(self._outcome, self._inputs, self._untouched)
        for change in self._changes:
            self._require_access(change.name)
            if change.before and (path := self._path(change.name)) in self._inputs.read_by_others:
                problem = "a build or a step reads this file, and the render would replace or remove it"
                self._results.error(f"{problem}; write to another folder", Location(file=path))
        record = Record(self._recorded, folder.subfolders, self._inputs.empty.keys(), inputs=self._input_names())
        return FolderChanges(folder, self._changes, record, self._inputs.is_in_place)

    def _input_names(self) -> Set[str]:
        if self._folder.is_subfolder:
            return frozenset()
        if self._inputs.is_in_place:
            return self._folder.record.inputs
        return {os.path.relpath(path, self._folder.path) for path in self._inputs.given}

    def _path(self, name: str) -> str:
        return os.path.join(self._folder.path, name)

    def _plan_removal(self, name: str) -> None:
        path, versions, existing = self._path(name), self._folder.owned[name], self._folder.read(name)
        if path in self._inputs.files:
            # An input is never removed.
            self._recorded[name] = versions
            if path in self._inputs.regenerated:
                problem = "this file would keep what a step no longer generates"
                self._results.error(f"{problem}; move your own objects to another file", Location(file=path))
        elif existing and self._is_lost_in_place(path, versions):
            problem = "another render wrote this, and a render in place would remove it"
            self._results.error(f"{problem}; write to another folder", Location(file=path))
        else:
            self._changes.append(FileChange(name, existing, None, [], self._copy_for(name, existing, b"")))

    def _is_lost_in_place(self, path: str, versions: Set[Version]) -> bool:
        """Return whether a render in place would remove a file that it did not read, as in a cluster's subfolder."""
        is_foreign = not any(version.is_in_place or version.checksum == UNKNOWN for version in versions)
        return self._inputs.is_in_place and is_foreign and path not in self._inputs.regenerated

    def _plan_write(self, name: str, items: list[KubeObject]) -> None:
        path, existing = self._path(name), self._folder.read(name)
        is_input, is_owned = path in self._inputs.files, name in self._folder.owned
        if order := self._inputs.regenerated.get(path):
            items.sort(key=lambda item: order.get(item.identity, len(order)))
        content = content_of(name, items)
        self._require_folder(os.path.dirname(name), items[0])
        if existing is None:
            self._require_free(name, items[0])
        if secret := next((item for item in items if item.sensitive), None):
            if not self._plaintext:
                raise KrmError("-o would write decrypted data; pass --write-plaintext, or leave it encrypted", secret)
            if existing and CIPHERTEXT.encode() in existing.content and not existing.is_decrypted:
                raise KrmError(f"plaintext would replace the encrypted file {path}; write to another folder", secret)
        if is_input:
            content = self._in_place(name, items, existing, content)
        require_one_data_key(name, items)
        is_same = existing is not None and existing.content == content
        if existing and not (is_owned or is_input or is_same):
            raise KrmError(f"{path} exists, and krmkit did not write it; move it away", items[0])

        is_mixed = is_input and path in self._inputs.regenerated
        is_decrypted, is_edited = secret is not None, existing is not None and existing.is_edited
        if is_input and is_owned and (is_mixed or is_edited):
            was_in_place = is_mixed or any(version.is_in_place for version in self._folder.owned[name])
            self._recorded[name] = {Version(EDITED, is_decrypted, was_in_place)}
        elif is_owned or not is_input:
            # Any other input that is rewritten in place is the user's, so it is never recorded or removed.
            is_in_place = self._inputs.is_in_place and not is_input
            self._recorded[name] = {Version(checksum(content, is_decrypted=is_decrypted), is_decrypted, is_in_place)}
        # Where case is ignored, the file may be one that is about to be removed under its old name.
        is_settled = is_same and (is_owned or is_input)
        if not is_settled or (existing and is_decrypted and existing.mode != 0o600):
            copy = "" if is_same or (is_input and not is_mixed) else self._copy_for(name, existing, content)
            self._changes.append(FileChange(name, existing, content, items, copy))

    def _in_place(self, name: str, items: list[KubeObject], existing: Existing | None, content: bytes) -> bytes:
        """Return the new content of an input file, which is its own bytes if no step changed its objects."""
        path, copies = self._path(name), self._outcome.working_copies
        originals, data, written = self._inputs.files[path], self._inputs.contents[path], set(items)
        if existing is None or existing.content != data:
            raise KrmError(CHANGED_MEANWHILE, Location(file=path))
        for original in originals:
            if copies.get(original) not in written:
                problem = f"writing {name} in place would lose this object, which is not printed"
                raise KrmError(f"{problem}; write to another folder, or give it a file of its own", original)
        if path not in self._inputs.regenerated:
            added = written.difference(copies[original] for original in originals)
            if not added and all(copies[original].to_yaml() == original.to_yaml() for original in originals):
                self._untouched.update(originals)
                return data
            for original, item in copies.items() if added else ():
                if item in added:
                    problem = f"this would be appended to {path}, which is another input"
                    raise KrmError(f"{problem}; rename one of the files, or write to another folder", original)
        if content != data:
            require_rewritable(data, path)
        return content

    def _copy_for(self, name: str, existing: Existing | None, content: bytes) -> str:
        """Return the name under which an edited file is kept: hidden, and with an ending that no manager applies."""
        if existing is None or not (existing.is_edited or existing.may_be_edited):
            return ""
        if existing.may_be_edited and existing.content.replace(b"\r", b"") == content.replace(b"\r", b""):
            return ""
        folder, base = os.path.split(name)
        for number in count(1):
            copy = os.path.join(folder, f".{base[:200]}.edited" + f"-{number}" * (number > 1))
            kept = self._folder.read(copy)
            if (kept and kept.content == existing.content) or not os.path.lexists(self._path(copy)):
                break
        kept_as = f"keeping a {'decrypted ' * existing.is_decrypted}copy as {os.path.basename(copy)}"
        at = Location(file=self._path(name))
        if existing.is_edited:
            problem = f"this file was edited by hand, and a render undoes that, {kept_as}"
            self._results.warning(f"{problem}; make the change in the sources", at)
        else:
            report = self._results.warning if existing.is_decrypted else self._results.info
            report(f"this file may have been edited by hand, so a render is {kept_as}; delete that if it was not", at)
        return copy

    def _require_folder(self, name: str, at: KubeObject | Location) -> None:
        if not name or name in self._usable:
            return
        self._require_folder(os.path.dirname(name), at)
        path = self._path(name)
        if name in self._files:
            raise KrmError(f"{name} would be both a file and a folder; rename one", at)
        if not self._folder.has_no_link(name):
            raise KrmError(f"{path} is a link in the output folder; remove the link", at)
        if os.path.lexists(path) and not os.path.isdir(path) and not (name in self._removed and os.path.isfile(path)):
            raise KrmError(f"{path} is not a folder; move it away", at)
        self._usable.add(name)

    def _require_free(self, name: str, at: KubeObject) -> None:
        """Raise KrmError if a link is in a new file's place, or a folder that this render does not empty."""
        path = self._path(name)
        if os.path.islink(path):
            raise KrmError(f"{path} is a link in the output folder; remove the link", at)
        if os.path.lexists(path):
            emptied = {above for removed in self._removed for above in folders_above(removed)}
            inside = (os.path.join(top, entry) for top, folders, files in os.walk(path) for entry in folders + files)
            if not (self._removed | emptied).issuperset(os.path.relpath(p, self._folder.path) for p in inside) or (
                name not in emptied
            ):
                raise KrmError(f"{path} is not a regular file; move it away", at)

    def _require_access(self, name: str) -> None:
        nearest = next(filter(os.path.isdir, map(self._path, [*folders_above(name), ""])), None)
        if nearest and not os.access(nearest, os.W_OK):
            self._results.error("cannot write: Permission denied; no file was changed", Location(file=nearest))
