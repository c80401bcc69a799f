"""The folder outside which no file is read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy

from krm_sdk import KrmError, Location

from .files import KUSTOMIZATIONS, MAX_INPUT_BYTES, read_bytes

# While `check` runs: the repository.
_repository: list["Root"] = []


@contextmanager
def confined_to(repository: "Root") -> Iterator[None]:
    """Make this the root of the readers that find their own, such as those of a definition's patches."""
    _repository.append(repository)
    try:
        yield
    finally:
        _repository.pop()


def active_repository() -> "Root | None":
    return _repository[-1] if _repository else None


class AbsentError(KrmError):
    """A file or folder that a build names is not there, or not there for its manager."""


class Root:
    """A folder, with the paths in it that may be read. Relative paths start at `base`."""

    def __init__(self, start: str, *, exactly: bool = False) -> None:
        """`start` is the folder of a step or a kustomization, or with `exactly` the root itself."""
        self.base: str = os.getcwd()
        # The paths that git ignores, if this root leaves those out, and `.git` with them.
        self.ignored: set[str] | None = None
        # The checkouts of other repositories that the user has named, by their paths from the base.
        self.sources: dict[str, Root] = {}
        if _repository and not exactly:
            outer = _repository[-1]
            self.sources = outer.sources
            start, exactly, self.base, self.ignored = outer.path, True, outer.base, outer.ignored
        named = start if exactly else os.environ.get("KRMKIT_ROOT")
        self._advice = "move it inside" if exactly else "move it inside, or set KRMKIT_ROOT higher"
        if named and not exactly and not os.path.isdir(named):
            raise KrmError(f"KRMKIT_ROOT is {named}, which is not a folder")
        self.path: str = os.path.realpath(named) if named else _default(os.path.realpath(start))
        self._folders: dict[str, str] = {}

    @classmethod
    def of_repository(cls, folder: str) -> "Root":
        """Return the root of a repository, at which its paths start. The caller fills in what git ignores."""
        root = cls(folder, exactly=True)
        root.base, root.ignored = root.path, set()
        return root

    def of_source(self, folder: str) -> "Root":
        """Return the root of a source that starts at this folder. Its paths still start at the base."""
        root = copy(self.sources.get(folder, self))
        root.sources = {}
        if folder != os.curdir and folder not in self.sources:
            root.path = self.resolve(folder)
            above = os.path.relpath(root.path, self.path) + os.sep
            root.ignored = {path.removeprefix(above) for path in self.ignored or () if path.startswith(above)}
        return root

    def holder_of(self, path: str) -> "Root":
        """Return the checkout that a path lies in: this one, or one of `sources`."""
        holders = (root for folder, root in self.sources.items() if is_under(path, folder) or is_under(path, root.path))
        return next(holders, self)

    def absolute(self, path: str) -> str:
        return os.path.normpath(self._joined(path))

    def _joined(self, path: str) -> str:
        return os.path.join(self.holder_of(path).base if self.sources else self.base, path)

    def real_name(self, path: str) -> str:
        """Return a path from the base, with its links followed."""
        return os.path.relpath(os.path.realpath(self._joined(path)), self.holder_of(path).base)

    def has(self, path: str) -> bool:
        return os.path.lexists(self._joined(path))

    def is_file(self, path: str) -> bool:
        return os.path.isfile(self._joined(path))

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(self._joined(path))

    def contains(self, path: str) -> bool:
        """Return whether a path lies in the root once its links are followed."""
        return is_under(os.path.realpath(self._joined(path)), self.holder_of(path).path)

    def kustomization_in(self, folder: str) -> str | None:
        return next(filter(self.is_file, (os.path.join(folder, name) for name in KUSTOMIZATIONS)), None)

    def resolve(self, path: str, at: Location | None = None) -> str:
        """Return the real path, which lies under the root."""
        if self.sources and (holder := self.holder_of(path)) is not self:
            return holder.resolve(path, at)
        folder, name = os.path.split(path)
        try:
            if folder not in self._folders:
                self._folders[folder] = os.path.realpath(os.path.join(self.base, folder))
            real = os.path.join(self._folders[folder], name)
            if name in ("", ".", "..") or os.path.islink(real):
                real = os.path.realpath(real)
        except ValueError:
            raise KrmError(f"cannot read {path}: not a file name", at) from None
        if not is_under(real, self.path):
            # A repository's own path differs between machines, and between the revisions that are compared.
            is_named = self.ignored is None or self.base != self.path
            name, root = (path, self.path) if is_named else (path.removeprefix(self.path + os.sep), "the repository")
            raise KrmError(f"{name} lies outside {root}", at, advice=f"{self._advice}")
        if hidden := next(filter(self.hides, (self.absolute(path), real)), None):
            name = os.path.relpath(hidden, self.path)
            raise AbsentError(
                f"git would not commit {name}, so no manager can read it", at, advice="commit it, or stop using it"
            )
        return real

    def hides(self, path: str) -> bool:
        """Return whether an absolute path is in `.git` or ignored by git, and this root leaves those out."""
        if self.ignored is None or not is_under(path, self.path):
            return False
        parts = path[len(self.path) :].strip(os.sep).split(os.sep)
        return ".git" in parts or any("/".join(parts[:depth]) in self.ignored for depth in range(1, len(parts) + 1))

    def holds(self, path: str) -> bool:
        """Return whether a manager gets the file or folder that is at this absolute path."""
        return not self.hides(path)

    def read(self, path: str, at: Location | None = None, *, limit: int = MAX_INPUT_BYTES) -> bytes:
        real = self.resolve(path, at)
        try:
            return read_bytes(real, limit=limit, at=at)
        except KrmError as error:
            raise KrmError(error.results[0].message.replace(real, path), at) from None

    def glob(self, folder: str, pattern: str, at: Location) -> list[str]:
        """Return the files that match a pattern, in order. A name that exists is never a pattern."""
        literal = os.path.join(folder, pattern)
        if set(pattern).isdisjoint("*?[") or "\0" in pattern or os.path.lexists(literal):
            return [literal]
        found = [folder or os.curdir] if not os.path.isabs(pattern) else [os.sep]
        for part in filter(None, pattern.split("/")):
            found = [below for path in found if os.path.isdir(path) for below in self._matches(path, part, at)]
        files = sorted({path.removeprefix("./") for path in found if os.path.isfile(path)})
        if not files:
            raise KrmError(f"no file matches {pattern}", at, advice="correct it, or remove it")
        return files

    def _matches(self, folder: str, part: str, at: Location) -> list[str]:
        from .globs import matches_by_segment

        if set(part).isdisjoint("*?["):
            return [os.path.join(folder, part)]
        try:
            with os.scandir(self.resolve(folder, at)) as listing:
                entries = [entry for entry in listing if part[0] == "." or entry.name[0] != "."]
        except OSError as error:
            raise KrmError(f"cannot list {folder}: {error.strerror}", at) from None
        if part != "**":
            return [os.path.join(folder, entry.name) for entry in entries if matches_by_segment(part, entry.name)]
        found = [folder]
        for entry in entries:
            path = os.path.join(folder, entry.name)
            if entry.is_dir(follow_symlinks=False):
                found += self._matches(path, part, at)
            elif entry.is_file():
                found.append(path)
        return found


def tenant_root(start: str) -> Root | None:
    """Return the root for all that is read, if an operator has set one or a policy, as for tenants."""
    return Root(start) if os.environ.get("KRMKIT_ROOT") or os.environ.get("KRMKIT_SOPS_POLICY") else None


def _default(start: str) -> str:
    """Return the enclosing git work tree, or else the working directory, or `start` if that lies outside it."""
    folder = start
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return os.getcwd() if is_under(start, os.getcwd()) else start
        folder = os.path.dirname(folder)
    return folder


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
