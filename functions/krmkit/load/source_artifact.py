"""The files that Flux has of a source: what source-controller puts into its artifact."""

import os
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from krm_sdk import KrmError, Location, View
from krmkit.model.gap import GapError
from krmkit.root import AbsentError, Root, is_under

from .ignore_patterns import DEFAULTS, GIT_FILES, parse_pattern, pattern_lines


class IgnoreLine(NamedTuple):
    text: str
    # Where it is written, for messages.
    place: str
    # The folder that it is for, from the source's root, with a slash at its end unless it is empty.
    folder: str = ""


class Packing(NamedTuple):
    """How a source is made into an artifact. The defaults are those of an ArtifactGenerator's output."""

    # From the `.sourceignore` files, the outermost first, and then from the source's `ignore`.
    own_lines: tuple[IgnoreLine, ...] = ()
    sparse: tuple[str, ...] = ()
    # Whether Flux gets the files straight from git. An OCI artifact or a bucket is filled by steps that are not seen.
    is_direct: bool = True
    # Whether the source's settings were read. If not, they may keep a file that the patterns here leave out.
    is_stated: bool = True


KEEPS_ALL = Packing((IgnoreLine("!*", ""),), is_direct=False)


def packing_of(kind: str, spec: View | None, root: Root, ignore_files: Iterable[str]) -> Packing:
    """Return the packing of a source that starts at this root. `spec` is None if the repository lacks the source."""
    if spec and spec.get("layerSelector", "operation") == "copy":
        return KEEPS_ALL
    sparse = tuple(str(path).removeprefix("./") for path in spec.get_list("sparseCheckout")) if spec else ()
    lines = []
    for file in sorted(ignore_files, key=lambda file: file.count("/")):
        name = os.path.relpath(root.absolute(file), root.path)
        if is_under(root.absolute(file), root.path) and name.startswith(sparse or ""):
            # Flux takes a byte order mark for a part of the first pattern.
            found = pattern_lines(root.read(file, Location(file=file)).decode(errors="replace"))
            folder = name[: name.rfind("/") + 1]
            lines += [IgnoreLine(text, f"{file}:{number}", folder) for number, text in found]
    found = pattern_lines(spec.get_str("ignore", default="") if spec else "")
    lines += [IgnoreLine(text, f"line {number} of the source's `ignore`") for number, text in found]
    return Packing(tuple(lines), sparse, kind == "GitRepository", spec is not None)


class SourceArtifact(Root):
    """A root from which only the artifact's files may be read. Its own methods take absolute paths."""

    def __init__(self, root: Root, packing: Packing) -> None:
        vars(self).update(vars(root))
        self.packing = packing
        defaults = GIT_FILES if packing.own_lines else GIT_FILES + DEFAULTS
        self._lines = (*(IgnoreLine(text, f"the default pattern {text}") for text in defaults), *packing.own_lines)
        for folder in packing.sparse:
            if not (os.path.join(self.path, folder).startswith(self.path) and os.path.lexists(f"{self.path}/{folder}")):
                raise KrmError(f"its source's sparseCheckout names {folder}, which does not exist", advice="correct it")

    def resolve(self, path: str, at: Location | None = None) -> str:
        real = super().resolve(path, at)
        self.require(self.absolute(path), at, is_ignorable=os.path.isfile(real))
        return real

    def require(self, path: str, at: Location | None = None, *, is_ignorable: bool = True) -> None:
        """Raise an error if the path is left out, as a link or by the source's settings."""
        name = os.path.relpath(path, self.base)
        if self._is_behind_link(path):
            problem = f"Flux leaves symbolic links out of a source, so it does not have {name}"
            raise AbsentError(problem, at, advice="name the link's target, or commit a copy")
        if is_ignorable and (cause := self._left_out_by(path)):
            problem = f"Flux does not have {name}: {cause} leaves it out of the source"
            if not self.packing.is_stated:
                raise GapError(f"{problem}, unless the source, which is not in the repository, says otherwise", at)
            raise AbsentError(problem, at, advice="move it, or have the source include it")

    def ignores(self, path: str) -> bool:
        """Return whether a file that is on disk is not in the artifact."""
        return self.hides(path) or self._is_behind_link(path) or bool(self._left_out_by(path))

    def holds(self, path: str) -> bool:
        """Return whether a file or a folder is in the artifact. A folder stays even if all its files are ignored."""
        if not os.path.isdir(path):
            return os.path.isfile(path) and not self.ignores(path)
        if self.hides(path) or self._is_behind_link(path) or not self.contains(path):
            return False
        inside = [os.path.join(path, name) for name in os.listdir(path)]
        if not self._left_out_by(path):
            return path == self.path or not all(map(self.hides, inside))
        return any(map(self.holds, (one for one in inside if not os.path.islink(one))))

    def listing(self, folder: str) -> list[str]:
        inside = sorted(os.listdir(folder)) if os.path.isdir(folder) and not os.path.islink(folder) else []
        return list(filter(self.holds, (os.path.join(folder, name) for name in inside)))

    def _is_behind_link(self, path: str) -> bool:
        folder = os.path.dirname(path)
        if folder not in self._folders:
            self._folders[folder] = os.path.realpath(folder)
        return self.packing.is_direct and (self._folders[folder] != folder or os.path.islink(path))

    def _left_out_by(self, path: str) -> str:
        """Return the setting or the pattern that leaves a path out. Empty if none does."""
        name, is_folder, sparse = path[len(self.path) + 1 :], os.path.isdir(path), self.packing.sparse
        # go-git compares the paths as text, so `app` takes `apps` along.
        is_above = is_folder and any(folder.startswith(f"{name}/") for folder in sparse)
        if name and sparse and not (is_above or f"{name}{'/' * is_folder}".startswith(sparse)):
            return "sparseCheckout"
        return _excluding_line(self._lines, name, is_folder) if name else ""


# Units share their source's lines, and ask for each file several times.
@lru_cache(maxsize=4096)
def _excluding_line(lines: tuple[IgnoreLine, ...], name: str, is_folder: bool) -> str:
    """Return the place of the last line that matches a path, if that line leaves the path out."""
    names = name.split("/")
    for line in reversed(lines):
        pattern = parse_pattern(line.text)
        if name.startswith(line.folder) and pattern.matches(names[line.folder.count("/") :], is_folder=is_folder):
            return line.place if pattern.excludes else ""
    return ""
