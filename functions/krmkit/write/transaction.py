"""Writes `render -o`, so that a failure changes nothing and the next render finishes what a kill interrupts.

Every new file is staged first. Then each folder's record gains the new files, the files change, and the record loses
the old ones: at no moment is a file of krmkit's missing from it.
"""

import errno
import fcntl
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from krm_sdk import KrmError, Location, Result
from krmkit.load.signals import signals_held, unwinding_on_signals
from krmkit.record import RECORD, read_record, stamp

from .changes import FolderChanges
from .folder import folders_above
from .writer import STAGED, digest, flush, flush_folders, require_unchanged, stage_file

# A staged file, and its name in its folder.
Move = tuple[str, str]


class Staged(NamedTuple):
    """One folder's changes, in their order."""

    folder: str
    is_needed: bool
    # The record that lists the old files and the new, and the copies of edited files.
    first: list[Move]
    removed: list[str]
    # The new files, and their record.
    last: list[Move]
    # The digest of each file that changes, as it was read. None for a new file.
    read: dict[str, bytes | None]


@contextmanager
def locked(root: str, say: Callable[[list[Result]], None]) -> Iterator[None]:
    """Make the folder, and keep other renders out of it. What was staged but not committed goes at the end."""
    with unwinding_on_signals(), ExitStack() as stack:
        parent, name = os.path.split(root)
        if name in read_record(parent).folders:
            stack.enter_context(_lock(parent, say))
        stack.enter_context(_lock(root, say))
        _sweep(root)
        stack.callback(_discard_staged, root)
        yield


@contextmanager
def _lock(folder: str, say: Callable[[list[Result]], None]) -> Iterator[None]:
    made: list[str] = []
    while True:
        made += [above for above in (folder, *folders_above(folder)) if above and not os.path.lexists(above)]
        try:
            os.makedirs(folder, exist_ok=True)
        except OSError as error:
            problem = "this is not a folder" if error.errno == errno.EEXIST else f"cannot write: {error.strerror}"
            raise KrmError(f"{problem}; no file was changed", Location(file=folder)) from None
        # A render that fails removes the folder that it made, even while we wait for it.
        try:
            descriptor = os.open(folder, os.O_RDONLY)
        except FileNotFoundError:
            continue
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say([Result("info", "waiting for another render to finish with this folder", Location(file=folder))])
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(descriptor), os.stat(folder)):
                break
        os.close(descriptor)
    try:
        yield
    finally:
        with suppress(OSError):
            for above in made:
                os.rmdir(above)
        os.close(descriptor)


def _sweep(root: str) -> None:
    """Remove what a killed render had staged. A version that wrote no notes staged beside each target."""
    record = read_record(root)
    for folder in (root, *(os.path.join(root, name) for name in record.folders)):
        _discard_staged(folder)
    for folder, subfolders, names in () if record.has_notes else os.walk(root):
        subfolders[:] = [name for name in subfolders if name[0] != "."]
        for name in names:
            if re.fullmatch(re.escape(STAGED) + "[0-9]+-[0-9a-f]{8}", name):
                os.unlink(os.path.join(folder, name))


def _discard_staged(folder: str) -> None:
    for name in os.listdir(folder) if os.path.isdir(folder) and not os.path.islink(folder) else ():
        if name.startswith(STAGED):
            os.unlink(os.path.join(folder, name))


def stage(root: str, changes: FolderChanges) -> Staged:
    """Write the new files under hidden names in the root. Several processes may do so at once."""
    folder = changes.folder

    def staged(name: str, data: bytes, like: str | None, *, is_private: bool = False) -> Move:
        shown, like = os.path.join(folder.path, name), like and os.path.join(folder.path, like)
        return stage_file(root, data, like=like, shown=shown, is_private=is_private), name

    old_record = RECORD if os.path.isfile(os.path.join(folder.path, RECORD)) else None
    first, last, final = [], [], changes.record
    both = dict(folder.owned)
    for name, versions in final.files.items():
        both[name] = both.get(name, frozenset()) | versions
    during = final._replace(
        files=both,
        folders=folder.record.folders | final.folders,
        empty_inputs=folder.record.empty_inputs & final.empty_inputs,
        inputs=folder.record.inputs,
    )
    # With no file of ours there yet, nothing can be taken for the loss of an empty input.
    during = during if folder.owned or folder.record.folders else final
    if is_early := during != folder.record:
        first.append(staged(RECORD, during.to_bytes(), old_record))
    for change in changes.files:
        if change.copy and change.before:
            first.append(staged(change.copy, change.before.content, change.name))
        if change.content is not None:
            like = change.name if change.before else None
            last.append(staged(change.name, change.content, like, is_private=change.is_decrypted))
            if change.is_decrypted:
                stamp(last[-1][0])
    if final != during or (not is_early and changes.changes_record):
        last.append(staged(RECORD, final.to_bytes(), old_record))
    # A file that is gone already may have left its folder behind.
    removed = [
        change.name
        for change in changes.files
        if change.content is None and (change.before or _is_gone(changes, change.name))
    ]
    read: dict[str, bytes | None] = {change.name: None for change in changes.files if change.content is not None}
    read |= {change.name: digest(change.before.content) for change in changes.files if change.before}
    is_needed = changes.is_needed or changes.has_other_inputs
    return Staged(folder.path, is_needed, first, removed + folder.nested_records, last, read)


def _is_gone(changes: FolderChanges, name: str) -> bool:
    folder = changes.folder
    return folder.has_no_link(os.path.dirname(name)) and not os.path.lexists(os.path.join(folder.path, name))


def commit(root: Staged, subfolders: Sequence[Staged] = ()) -> None:
    """Rename the staged files into place. The root's record lists a subfolder before the subfolder gets a file."""
    folders = [root, *subfolders]
    if not any(staged.is_needed for staged in folders):
        return
    flush([path for staged in folders for path, _ in (*staged.first, *staged.last)])
    for staged in folders:
        for name, read in staged.read.items():
            path = os.path.join(staged.folder, name)
            require_unchanged(path, read, shown=path)
    with signals_held():
        _begin(root)
        for staged in subfolders:
            _begin(staged)
            _move(staged.folder, staged.last)
        _move(root.folder, root.last)
        paths = (os.path.join(staged.folder, name) for staged in folders for name in (RECORD, *staged.read))
        changed = {above for path in paths for above in folders_above(path) if len(above) >= len(root.folder)}
        flush_folders({*changed, os.path.dirname(root.folder)})


def _begin(staged: Staged) -> None:
    _move(staged.folder, staged.first)
    for name in staged.removed:
        with suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(os.path.join(staged.folder, name))
    for above in sorted({above for name in staged.removed for above in folders_above(name)}, reverse=True):
        with suppress(OSError):
            os.rmdir(os.path.join(staged.folder, above))


def _move(folder: str, moves: list[Move]) -> None:
    for parent in {os.path.dirname(name) for _, name in moves}:
        os.makedirs(os.path.join(folder, parent), exist_ok=True)
    for path, name in moves:
        try:
            os.replace(path, os.path.join(folder, name))
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            # The subfolder is a mount.
            target = os.path.join(folder, name)
            with open(path, "rb") as file:
                near = stage_file(os.path.dirname(target), file.read(), like=path, shown=target)
            status = os.stat(path)
            os.utime(near, ns=(status.st_atime_ns, status.st_mtime_ns))
            flush([near])
            os.replace(near, target)
