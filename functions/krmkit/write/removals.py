"""Refuses a render that would take objects out of its folder only because it did not read their source."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from krm_sdk import KrmError, KubeObject, Location, Results
from krmkit.files import STEPS_FILE
from krmkit.kube.marks import GENERATED_BY, generator_of
from krmkit.root import is_under
from krmkit.steps.inputs import IN_BUILD, Inputs

from .folder import FileChange, Folder

_FLAG = "pass --allow-empty"


class Removals:
    """What a render's changes take out of one folder."""

    def __init__(
        self, folder: Folder, changes: Sequence[FileChange], printed: list[KubeObject], inputs: Inputs
    ) -> None:
        self._folder = folder
        self._changes = [change for change in changes if change.before]
        self._printed = printed
        self._inputs = inputs

    def refuse_if_unread(self, results: Results) -> None:
        if self._changes:
            faults = [*self._emptied(), *self._left_out()] or [*self._other_inputs()]
            for file, message in faults:
                results.error(message, Location(file=file))

    @cached_property
    def _lost(self) -> list[tuple[str, KubeObject]]:
        """The objects that the folder will no longer hold, each with its file."""
        kept = {item.identity for item in self._printed}
        lost = []
        for change in self._changes:
            with suppress(KrmError):
                old = change.before.objects(change.name) if change.before else []
                lost += [(change.name, item) for item in old if item.identity not in kept]
        return lost

    @cached_property
    def _loss(self) -> str:
        """A clause that names the first file to lose an object. Empty if no file does."""
        names = [name for name, _ in self._lost] or [change.name for change in self._changes if _shrinks(change)]
        more = f" and {len(set(names)) - 1} more" * (len(set(names)) > 1)
        return f"the render would remove objects from {names[0]}{more}" if names else ""

    def _emptied(self) -> Iterator[tuple[str, str]]:
        """Yield an error for each input that has become empty, as a failed command leaves it."""
        record = self._folder.record
        for key, name in self._inputs.empty.items():
            # A record with no notes cannot tell, and these have often been empty all along.
            is_doubtful = not record.has_notes and (key.endswith(STEPS_FILE) or IN_BUILD in key)
            if key not in record.empty_inputs and not is_doubtful and self._loss:
                yield name, f"this input holds no manifest, and {self._loss}; check what writes the input, or {_FLAG}"

    def _left_out(self) -> Iterator[tuple[str, str]]:
        """Yield an error for each removed source that is only ignored, or outside a sparse checkout."""
        for file in self._inputs.left_out if self._inputs.left_out and self._lost else ():
            for name, item in self._lost:
                is_same_path = f"/{name}".endswith(f"/{file.relative}")
                is_moved = not is_same_path and os.path.basename(name) == os.path.basename(file.relative)
                if name == file.relative or (not is_moved and (item.kind, item.name) in file.names):
                    problem = f"this file is no longer read, and the render would remove its objects from {name}"
                    yield file.path, f"{problem}; stop ignoring it, delete it, or {_FLAG}"
                    break
        if any(map(_shrinks, self._changes)) and self._inputs.not_checked_out and self._loss:
            problem = f"a sparse checkout leaves this file out, and {self._loss}"
            yield self._inputs.not_checked_out[0], f"{problem}; check it out, or {_FLAG}"

    def _other_inputs(self) -> Iterator[tuple[str, str]]:
        """Yield an error if the folder was rendered from other inputs that still exist."""
        advice = f"write to another folder, or {_FLAG}"
        for path in self._folder.earlier_inputs:
            is_read = any(is_under(path, given) for given in self._inputs.given) or path in self._inputs.read_by_others
            if not is_read and not self._inputs.is_in_place and os.path.exists(path) and self._loss:
                problem = f"this folder was rendered from {os.path.relpath(path)}, which is not among the inputs"
                yield self._folder.path, f"{problem}, and {self._loss}; {advice}"
        if not self._folder.earlier_inputs and self._is_all_replaced():
            problem = "this render has none of the folder's manifests, so it may be of other inputs"
            yield self._folder.path, f"{problem}, and {self._loss}; {advice}"

    def _is_all_replaced(self) -> bool:
        """Return whether every manifest of the folder goes, which is the only sign that a pipe is another input."""
        folder = self._folder
        if folder.subfolders or folder.is_subfolder or not any(map(_shrinks, self._changes)):
            return False
        lost = sum(not generator_of(item) for _, item in self._lost)
        # Without notes, or in place, a record names no inputs although they were files. One may have been renamed.
        least = 1 if folder.record.has_notes and not self._inputs.is_in_place else 2
        return lost >= least and lost == sum(not generator_of(item) for item in folder.objects)


def _shrinks(change: FileChange) -> bool:
    """Return whether the file is removed or holds fewer objects, counting those inside a generated object."""
    before = change.before.content if change.before else b""
    if change.content is None:
        return True
    word = b"kind:" if GENERATED_BY.encode() in before else b"\nkind:"
    return before.count(word) > change.content.count(word)
