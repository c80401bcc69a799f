"""Lists a folder that has no kustomization, as Flux does."""

import os
from collections.abc import Callable, Iterator

from krm_sdk import KrmError, Location, decode_text
from krmkit.files import KUSTOMIZATIONS
from krmkit.root import Root, is_under

from .ignore_patterns import DEFAULTS, GIT_FILES, IGNORE_FILE, IgnorePattern, parse_pattern, pattern_lines

CHART_FILE = "Chart.yaml"
_MOST_LEVELS = 100
_ANY = "any name.yaml"
PathTest = Callable[[str], bool]


class IgnoreRules:
    """Which files a render leaves out: Flux's defaults, and then each `.sourceignore` from the root down."""

    def __init__(self, root: Root) -> None:
        self.root = root
        self._patterns: dict[str, list[tuple[str, IgnorePattern]]] = {}

    def ignores(self, path: str) -> bool:
        excluded = self.is_excluded_by_pattern(path)
        if excluded is not None:
            return excluded
        names = self._absolute(path)[len(self.root.path) :].split(os.sep)
        return any(parse_pattern(line).matches(names) for line in (*GIT_FILES, *DEFAULTS))

    def is_excluded_by_pattern(self, path: str) -> bool | None:
        """Return whether the last pattern that matches a file excludes it, or None if no pattern matches."""
        path = self._absolute(path)
        for folder, pattern in reversed(self._patterns_for(os.path.dirname(path))):
            if _matches(pattern, folder, path):
                return pattern.excludes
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

    def _patterns_for(self, folder: str) -> list[tuple[str, IgnorePattern]]:
        if folder not in self._patterns:
            above = os.path.dirname(folder)
            inherited = self._patterns_for(above) if above != folder and is_under(above, self.root.path) else []
            self._patterns[folder] = inherited + [(folder, pattern) for pattern in self._read(folder)]
        return self._patterns[folder]

    def _read(self, folder: str) -> Iterator[IgnorePattern]:
        if os.path.isfile(file := os.path.join(folder, IGNORE_FILE)):
            yield from (
                parse_pattern(line) for _, line in pattern_lines(decode_text(self.root.read(file), source=file))
            )


def _matches(pattern: IgnorePattern, folder: str, path: str) -> bool:
    return pattern.matches(path[len(folder) :].lstrip(os.sep).split(os.sep))


def kept_kustomization(folder: str, ignores: PathTest) -> str | None:
    paths = (os.path.join(folder, name) for name in KUSTOMIZATIONS)
    return next((path for path in paths if os.path.isfile(path) and not ignores(path)), None)


def walk(folder: str, ignores: PathTest, skips: PathTest = lambda _: False, level: int = 0) -> list[str]:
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
            if not (entry.is_symlink() and os.path.isdir(entry.path) and ignores(entry.path)):
                found.append(entry.path)
        elif (own := kept_kustomization(entry.path, ignores)) and not skips(own):
            found.append(entry.path)
        else:
            found += walk(entry.path, ignores, skips, level + 1)
    return found
