"""The one writer of users' files.

New content is staged under a hidden name and flushed to disk. It is then renamed onto its file, but only if that still
holds the bytes that were read. A file is therefore always whole, and an edit made meanwhile is never lost.
"""

import hashlib
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from krm_sdk import KrmError, Location
from krmkit.load.signals import signals_held
from krmkit.root import Root

STAGED = ".krmkit-staged-"
CHANGED_MEANWHILE = "this file changed while krmkit was running, so no file was written; run the command again"
# Beyond this many files, one flush of the file system is quicker than one for each.
_MOST_FLUSHED_SINGLY = 32


class Replacement(NamedTuple):
    path: str
    read: bytes
    content: bytes


def replace_files(root: Root, replacements: Sequence[Replacement]) -> None:
    """Replace all of the files, or raise KrmError and replace none."""
    targets = [root.resolve(each.path, Location(file=each.path)) for each in replacements]
    staged: list[str] = []
    with signals_held():
        try:
            for each, target in zip(replacements, targets, strict=True):
                staged.append(stage_file(os.path.dirname(target), each.content, like=target, shown=each.path))
            flush(staged)
            for each, target in zip(replacements, targets, strict=True):
                require_unchanged(target, digest(each.read), shown=each.path)
            for each, path, target in zip(replacements, staged, targets, strict=True):
                with _writing(each.path, "" if path == staged[0] else "the files before it were changed"):
                    os.replace(path, target)
            flush_folders({os.path.dirname(target) for target in targets})
        finally:
            for path in staged:
                with suppress(FileNotFoundError):
                    os.unlink(path)


def stage_file(folder: str, content: bytes, *, like: str | None, shown: str, is_private: bool = False) -> str:
    """Write a hidden file in the folder, with the mode and owner of the file `like`, and return its path."""
    path = os.path.join(folder, STAGED + os.urandom(8).hex())
    with _writing(shown):
        old = os.stat(like) if like else None
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old or is_private else 0o666)
        try:
            with open(descriptor, "wb") as file:
                file.write(content)
                if old:
                    # Only root may give a file away, but any member of its group may keep the group.
                    with suppress(OSError):
                        os.fchown(descriptor, -1, old.st_gid)
                        os.fchown(descriptor, old.st_uid, -1)
                    os.fchmod(descriptor, 0o600 if is_private else stat.S_IMODE(old.st_mode))
        except OSError:
            os.unlink(path)
            raise
    return path


def flush(paths: Sequence[str]) -> None:
    """Put staged files on disk, so that a power cut after their renaming leaves none of them empty."""
    if len(paths) > _MOST_FLUSHED_SINGLY and _flush_file_systems({os.path.dirname(path) for path in paths}):
        return
    for path in paths:
        with _writing(os.path.dirname(path)), _opened(path) as descriptor:
            os.fsync(descriptor)


def flush_folders(folders: set[str]) -> None:
    """Put the renames and removals in these folders on disk. Some file systems cannot flush a folder."""
    with suppress(KrmError):
        flush(list(filter(os.path.isdir, folders)))


def _flush_file_systems(folders: set[str]) -> bool:
    """Flush the file systems that hold the folders. Return False where that fails: only Linux has syncfs."""
    try:
        import ctypes

        for folder in {os.stat(folder).st_dev: folder for folder in folders}.values():
            with _opened(folder) as descriptor:
                if ctypes.CDLL(None).syncfs(descriptor):
                    return False
    except (ImportError, AttributeError, OSError):
        return False
    return True


def digest(content: bytes) -> bytes:
    """Return what `require_unchanged` compares. It stays in memory, where it is smaller than the content."""
    return hashlib.sha256(content).digest()


def require_unchanged(path: str, read: bytes | None, *, shown: str) -> None:
    """Raise KrmError unless the file's content has the digest `read`. With None, there must be no regular file."""
    found = None
    with _writing(shown), suppress(FileNotFoundError, NotADirectoryError):
        if stat.S_ISREG(os.lstat(path).st_mode):
            with open(path, "rb") as file:
                found = digest(file.read())
    if found != read:
        raise KrmError(CHANGED_MEANWHILE, Location(file=shown))


@contextmanager
def _opened(path: str) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _writing(shown: str, outcome: str = "") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"cannot write: {error.strerror}; {outcome or 'no file was changed'}"
        raise KrmError(message, Location(file=shown)) from None
