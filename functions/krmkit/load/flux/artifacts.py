"""What an ArtifactGenerator's `copy` rules make of the repository, after Flux's source-watcher."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, View
from krmkit.globs import go_pattern, matches_by_segment
from krmkit.model.gap import GapError

from ..checkout import Checkout
from ..source_artifact import SourceArtifact

_CAPTURE = re.compile(r"\{(\w+)\}")


class GeneratedArtifact(NamedTuple):
    name: str
    # Its entry in the generator's `artifacts`.
    entry: View
    # What the generator's `pathPattern` took from a folder's path.
    captures: Mapping[str, str] = {}


def artifacts_of(generator: KubeObject, checkout: Checkout) -> list[GeneratedArtifact]:
    """Return a generator's artifacts. With a `pathPattern`, each entry makes one for each folder that matches."""
    entries = generator.each("spec", "artifacts")
    if not (pattern := generator.get_str("spec", "pathPattern")):
        return [GeneratedArtifact(entry.get_str("name", default=""), entry) for entry in entries]
    import re2

    pieces = _CAPTURE.split(pattern.partition("/")[2])
    expression = re2.compile("([^/]+)".join(map(re2.escape, pieces[::2])))
    artifacts = []
    for found in filter(None, map(expression.fullmatch, filter(str.isprintable, checkout.visible_folders))):
        captures = dict(zip(pieces[1::2], found.groups(), strict=True))
        lower = {key: text.lower() for key, text in captures.items()}
        artifacts += [GeneratedArtifact(_filled(entry.at("name"), lower), entry, captures) for entry in entries]
    return artifacts


def artifact_files(artifact: GeneratedArtifact, source_of: Callable[[str], SourceArtifact | None]) -> dict[str, str]:
    """Return each path of an artifact, with the repository's file that stands there, or with "" for a folder.

    `source_of` gives the source of an alias, if that is this repository.
    """
    placed: dict[str, str] = {".": ""}
    for rule in artifact.entry.each("copy"):
        alias, _, pattern = _filled(rule.at("from"), artifact.captures).removeprefix("@").partition("/")
        if (source := source_of(alias)) is None:
            raise GapError(f"its artifact takes files from another repository, @{alias}")
        if rule.get_str("strategy") == "Extract":
            raise GapError("its artifact unpacks an archive")
        to = _filled(rule.at("to"), artifact.captures).removeprefix("@artifact/")
        for field, path in (("from", pattern), ("to", to)):
            if os.path.isabs(path) or ".." in path.split("/"):
                raise KrmError("this leads out of the artifact", rule.at(field), advice="write a path below its root")
        copy = _Copy(rule, source, placed)
        if set(pattern).isdisjoint("*?[]"):
            copy.one_path(os.path.normpath(pattern), to)
        else:
            copy.matches(pattern, to)
    return placed


def _filled(field: View, captures: Mapping[str, str]) -> str:
    return _CAPTURE.sub(lambda found: captures.get(found[1], found[0]), field.get_str(default=""))


class _Copy(NamedTuple):
    """One `copy` rule. Its paths start at the source's root, and its targets at the artifact's."""

    rule: View
    source: SourceArtifact
    placed: dict[str, str]

    def one_path(self, path: str, to: str) -> None:
        """Copy as cp does: a folder goes into the target under its own name, and a file may get a new one."""
        if not self.source.holds(self._absolute(path)):
            raise self._no_match()
        inside = os.path.join(to, os.path.basename(path))
        if os.path.isdir(self._absolute(path)):
            self._place(path, inside, path)
        elif not self._excludes(path, "."):
            self._place(path, inside if to.endswith("/") or self.placed.get(os.path.normpath(to)) == "" else to, ".")

    def matches(self, pattern: str, to: str) -> None:
        """Copy what a glob matches. Each segment is matched by itself, and a folder that matches is copied whole."""
        paths, segments = ["."], pattern.split("/")
        for name in map(go_pattern, segments):
            paths = [one for path in paths for one in self._inside(path) if name.fullmatch(os.path.basename(one))]
        if not paths:
            raise self._no_match()
        start = "/".join(takewhile(set("*?[]").isdisjoint, segments)) or "."
        if not (kept := [path for path in paths if not self._excludes(path, start)]):
            raise KrmError("the rule excludes all that it matches", self.rule.at("from"), advice="remove the rule")
        for path in kept:
            # Only `FOLDER/**` copies what is in the folder without the path to it.
            inner = path.removeprefix(pattern[:-2]) if pattern.endswith("/**") else path
            self._place(path, os.path.join(to, inner), start)

    def _place(self, path: str, target: str, start: str, *, is_named: bool = True) -> None:
        target, is_folder = os.path.normpath(target), os.path.isdir(self._absolute(path))
        file = "" if is_folder else os.path.relpath(self._absolute(path), self.source.base)
        folders = [target.rsplit("/", up)[0] for up in range(not is_folder, target.count("/") + 1)]
        if any(self.placed.setdefault(folder, "") for folder in folders) or (file and self.placed.get(target) == ""):
            raise KrmError(f"{target} would be both a file and a folder", self.rule.at("to"), advice="correct it")
        if file and is_named and target in self.placed and self.rule.get_str("strategy") == "Merge":
            raise GapError(f"its artifact merges {file} into {self.placed[target]}")
        self.placed[target] = file
        for inner in self._inside(path):
            if not self._excludes(inner, start):
                self._place(inner, os.path.join(target, os.path.basename(inner)), start, is_named=False)

    def _excludes(self, path: str, start: str) -> bool:
        """Return whether `exclude` matches the path, or that from `start`, or for a bare pattern the last name."""
        for pattern in map(str, self.rule.get_list("exclude")):
            forms = {path, path.removeprefix(f"{start}/"), *([] if "/" in pattern else [os.path.basename(path)])}
            # `FOLDER/**` matches the folder too.
            globs = {pattern, pattern.removesuffix("/**")}
            if any(matches_by_segment(glob, form, globstar=True, braces=True) for glob in globs for form in forms):
                return True
        return False

    def _inside(self, path: str) -> Iterator[str]:
        return (os.path.relpath(one, self.source.path) for one in self.source.listing(self._absolute(path)))

    def _absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.source.path, path))

    def _no_match(self) -> KrmError:
        return KrmError(
            "no file of its source matches this", self.rule.at("from"), advice="correct it, or remove the rule"
        )
