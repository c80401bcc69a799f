"""The patterns of a `.sourceignore`. Flux matches them as go-git does, which is not quite as git does."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from krmkit.globs import go_pattern

IGNORE_FILE = ".sourceignore"
# What Flux leaves out of every artifact, and what it leaves out of one whose source has no pattern of its own.
GIT_FILES = (".git/", ".gitignore", ".gitmodules", ".gitattributes")
DEFAULTS = (
    *(f"*.{suffix}" for suffix in ("jpg", "jpeg", "gif", "png", "wmv", "flv", "tar.gz", "zip")),
    *(".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml", "cloudbuild.yaml"),
    *("codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml", ".sops.yaml", ".flux.yaml"),
)


class IgnorePattern(NamedTuple):
    # False after a `!`.
    excludes: bool
    is_for_folders: bool
    # For each name of a path: whether any number of folders may come before it, and its expression.
    steps: tuple[tuple[bool, re.Pattern[str]], ...]

    def matches(self, names: Sequence[str], *, is_folder: bool = False) -> bool:
        """Return whether it matches a path, given from the pattern's own folder, or a folder above that path."""
        depth = 0
        for skips, step in self.steps:
            while skips and depth < len(names) and not step.fullmatch(names[depth]):
                depth += 1
            if depth == len(names) or not step.fullmatch(names[depth]):
                return False
            depth += 1
        return depth > 0 and (is_folder or not self.is_for_folders or depth < len(names))


def pattern_lines(text: str) -> Iterable[tuple[int, str]]:
    """Return each line that is a pattern, with its number."""
    lines = enumerate((line.removesuffix("\r") for line in text.split("\n")), 1)
    return [(number, line) for number, line in lines if line.strip() and not line.startswith("#")]


@cache
def parse_pattern(line: str) -> IgnorePattern:
    """Read one line. A malformed one matches nothing."""
    excludes, text = not line.startswith("!"), line.removeprefix("!")
    text = text if text.endswith("\\ ") else text.rstrip(" ")
    parts = text.removesuffix("/").split("/")
    if len(parts) == 1:
        return IgnorePattern(excludes, text.endswith("/"), ((True, go_pattern(parts[0])),))
    if any("**" in part != "**" for part in parts):
        return IgnorePattern(excludes, False, ())
    steps = zip(["", *parts], parts, strict=False)
    kept = tuple((before == "**", go_pattern(part)) for before, part in steps if part not in ("", "**"))
    return IgnorePattern(excludes, text.endswith("/"), kept)
