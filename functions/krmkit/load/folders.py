"""Lists a folder that has no kustomization, as Flux does."""

import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from krm_sdk import KrmError, Location, decode_text
from krmkit.files import kustomization_in
from krmkit.root import Root, is_under

if TYPE_CHECKING:
    from pathspec import Pattern

IGNORE_FILE = ".sourceignore"
CHART_FILE = "Chart.yaml"
_MOST_LEVELS = 100
_ANY = "any name.yaml"
# Those of Flux's default patterns (fluxcd/pkg, sourceignore) that can match a folder or a YAML file.
_IGNORED_FOLDERS = {".git", ".github", ".circleci"}
_IGNORED_FILES = {
    *(".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml", "cloudbuild.yaml"),
    *("codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml", ".sops.yaml", ".flux.yaml"),
}


class IgnoreRules:
    """Which files Flux leaves out of a repository: its defaults, and then each `.sourceignore` from the root down."""

    def __init__(self, root: Root, ignore: str = "") -> None:
        """`ignore` is a GitRepository's `spec.ignore`, which comes last."""
        self.root = root
        self._last = [(root.path, pattern) for pattern in _parse(ignore, "spec.ignore")] if ignore else []
        self._patterns: dict[str, list[tuple[str, Pattern]]] = {}

    def ignores(self, path: str) -> bool:
        excluded = self.is_excluded_by_pattern(path)
        if excluded is not None:
            return excluded
        folder, name = os.path.split(self._absolute(path))
        return name in _IGNORED_FILES or not _IGNORED_FOLDERS.isdisjoint(folder[len(self.root.path) :].split(os.sep))

    def is_excluded_by_pattern(self, path: str) -> bool | None:
        """Return whether the last pattern that matches a file excludes it, or None if no pattern matches."""
        path = self._absolute(path)
        for folder, pattern in reversed(self._patterns_for(os.path.dirname(path)) + self._last):
            if _matches(pattern, folder, path):
                return pattern.include
        return None

    def reveal(self, top: str, files: list[str]) -> None:
        """Drop the patterns that exclude all of these files by their folders, as one does for unrendered sources.

        If a pattern excludes the whole of `top`, the patterns for its subfolders stay.
        """
        top = os.path.dirname(self._absolute(os.path.join(top, _ANY)))
        patterns = self._patterns_for(top)

        def hiding(folder: str) -> set[int]:
            path = os.path.join(folder, _ANY)
            return {number for number, (above, pattern) in enumerate(patterns) if _matches(pattern, above, path)}

        by_folder = [hiding(folder) for folder in {os.path.dirname(self._absolute(file)) for file in files}]
        whole = hiding(top) & hiding(os.path.join(top, "any folder"))
        dropped = whole or (set().union(*by_folder) if all(by_folder) else set())
        self._patterns = {top: [rule for number, rule in enumerate(patterns) if number not in dropped]}

    def _absolute(self, path: str) -> str:
        return os.path.join(self.root.resolve(os.path.dirname(path) or os.curdir), os.path.basename(path))

    def _patterns_for(self, folder: str) -> list[tuple[str, "Pattern"]]:
        if folder not in self._patterns:
            above = os.path.dirname(folder)
            inherited = self._patterns_for(above) if above != folder and is_under(above, self.root.path) else []
            self._patterns[folder] = inherited + [(folder, pattern) for pattern in self._read(folder)]
        return self._patterns[folder]

    def _read(self, folder: str) -> Iterator["Pattern"]:
        if os.path.isfile(file := os.path.join(folder, IGNORE_FILE)):
            yield from _parse(decode_text(self.root.read(file), source=file), file)


def _matches(pattern: "Pattern", folder: str, path: str) -> bool:
    """Return whether a pattern matches the path or, as in go-git, a folder above it."""
    parts = path[len(folder) :].lstrip(os.sep).split(os.sep)
    return any(pattern.match_file("/".join(parts[:depth])) for depth in range(len(parts), 0, -1))


def _parse(text: str, file: str) -> Iterator["Pattern"]:
    from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

    for number, line in enumerate(text.splitlines(), 1):
        try:
            pattern = GitIgnoreBasicPattern(line)
        except ValueError:
            raise KrmError("not a gitignore pattern", Location(file=file, line=number), advice="correct it") from None
        if pattern.include is not None:
            yield pattern


def folder_entries(folder: str, rules: IgnoreRules) -> list[str]:
    """Return what Flux builds: the folder if it has a kustomization, or else its YAML files and such subfolders."""
    if (kustomization := kustomization_in(folder)) and not rules.ignores(kustomization):
        return [folder]
    return [
        path
        for path in walk(folder, rules)
        if os.path.isdir(path) or (path.endswith((".yaml", ".yml")) and not rules.ignores(path))
    ]


def walk(folder: str, rules: IgnoreRules, skips: Callable[[str], bool] = lambda _: False, level: int = 0) -> list[str]:
    """Return the files in order, and each subfolder with a kustomization as one entry. No link is followed."""
    if level > _MOST_LEVELS:
        raise KrmError(f"folders are nested deeper than the limit of {_MOST_LEVELS}", Location(file=folder))
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        raise KrmError(f"cannot list {folder}: {error.strerror}") from None
    found = []
    for entry in entries:
        if entry.name == ".git" or skips(entry.path):
            continue
        if not entry.is_dir(follow_symlinks=False):
            if not (entry.is_symlink() and os.path.isdir(entry.path) and rules.ignores(entry.path)):
                found.append(entry.path)
        elif (own := kustomization_in(entry.path)) and not (rules.ignores(own) or skips(own)):
            found.append(entry.path)
        else:
            found += walk(entry.path, rules, skips, level + 1)
    return found
