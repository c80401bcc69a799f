"""The folder outside which no file is read."""

import os
from collections.abc import Iterator, Set
from contextlib import contextmanager

from krm_sdk import KrmError, Location

from .files import MAX_INPUT_BYTES, read_bytes

# While `check` runs: the repository's real path, and the paths in it that git ignores.
_repository: list[tuple[str, Set[str]]] = []


@contextmanager
def confined_to(folder: str, ignored: Set[str]) -> Iterator[None]:
    """Make every `Root` this repository, without `.git` and the ignored paths, which start at the folder."""
    _repository.append((os.path.realpath(folder), ignored))
    try:
        yield
    finally:
        _repository.pop()


class Root:
    def __init__(self, start: str, *, exactly: bool = False) -> None:
        """`start` is the folder of a step or a kustomization, or with `exactly` the root itself."""
        self._ignored: Set[str] | None = None
        if _repository and not (exactly and os.path.realpath(start) != _repository[-1][0]):
            (start, self._ignored), exactly = _repository[-1], True
        named = start if exactly else os.environ.get("KRMKIT_ROOT")
        self._advice = "move it inside" if exactly else "move it inside, or set KRMKIT_ROOT higher"
        if named and not exactly and not os.path.isdir(named):
            raise KrmError(f"KRMKIT_ROOT is {named}, which is not a folder")
        self.path = os.path.realpath(named) if named else _default(os.path.realpath(start))
        self._folders: dict[str, str] = {}

    def resolve(self, path: str, at: Location | None = None) -> str:
        """Return the real path, which lies under the root."""
        folder, name = os.path.split(path)
        try:
            if folder not in self._folders:
                self._folders[folder] = os.path.realpath(folder)
            real = os.path.join(self._folders[folder], name)
            if name in ("", ".", "..") or os.path.islink(real):
                real = os.path.realpath(real)
        except ValueError:
            raise KrmError(f"cannot read {path}: not a file name", at) from None
        if not is_under(real, self.path):
            raise KrmError(f"{path} lies outside {self.path}; {self._advice}", at)
        if hidden := next(filter(self.hides, (os.path.abspath(path), real)), None):
            name = os.path.relpath(hidden, self.path)
            raise KrmError(f"git would not commit {name}, so no manager can read it; commit it, or stop using it", at)
        return real

    def hides(self, path: str) -> bool:
        """Whether an absolute path is in `.git` or ignored by git, and this root leaves those out."""
        if self._ignored is None or not is_under(path, self.path):
            return False
        parts = path[len(self.path) :].strip(os.sep).split(os.sep)
        return ".git" in parts or any("/".join(parts[:depth]) in self._ignored for depth in range(1, len(parts) + 1))

    def read(self, path: str, at: Location | None = None, *, limit: int = MAX_INPUT_BYTES) -> bytes:
        real = self.resolve(path, at)
        try:
            return read_bytes(real, limit=limit, at=at)
        except KrmError as error:
            raise KrmError(error.results[0].message.replace(real, path), at) from None

    def glob(self, folder: str, pattern: str, at: Location) -> list[str]:
        """The files that match, in order. A name that exists is never a pattern."""
        literal = os.path.join(folder, pattern)
        if set(pattern).isdisjoint("*?[") or "\0" in pattern or os.path.lexists(literal):
            return [literal]
        found = [folder or os.curdir] if not os.path.isabs(pattern) else [os.sep]
        for part in filter(None, pattern.split("/")):
            found = [below for path in found if os.path.isdir(path) for below in self._matches(path, part, at)]
        files = sorted({path.removeprefix("./") for path in found if os.path.isfile(path)})
        if not files:
            raise KrmError(f"no file matches {pattern}; correct it, or remove it", at)
        return files

    def _matches(self, folder: str, part: str, at: Location) -> list[str]:
        from fnmatch import fnmatchcase

        if set(part).isdisjoint("*?["):
            return [os.path.join(folder, part)]
        try:
            with os.scandir(self.resolve(folder, at)) as listing:
                entries = [entry for entry in listing if part[0] == "." or entry.name[0] != "."]
        except OSError as error:
            raise KrmError(f"cannot list {folder}: {error.strerror}", at) from None
        if part != "**":
            return [os.path.join(folder, entry.name) for entry in entries if fnmatchcase(entry.name, part)]
        found = [folder]
        for entry in entries:
            path = os.path.join(folder, entry.name)
            if entry.is_dir(follow_symlinks=False):
                found += self._matches(path, part, at)
            elif entry.is_file():
                found.append(path)
        return found


def tenant_root(start: str) -> Root | None:
    """The root that holds for all that is read, where an operator has set one or a policy. Others may be tenants."""
    return Root(start) if os.environ.get("KRMKIT_ROOT") or os.environ.get("KRMKIT_SOPS_POLICY") else None


def _default(start: str) -> str:
    """The enclosing git work tree, else the working directory; or `start`, if the user pointed outside that."""
    folder = start
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return os.getcwd() if is_under(start, os.getcwd()) else start
        folder = os.path.dirname(folder)
    return folder


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
