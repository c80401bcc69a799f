"""Matches paths against globs, in the dialect of each tool."""

import os
from collections.abc import Iterable

from wcmatch import fnmatch, glob


def matches_across_folders(pattern: str, path: str, *, braces: bool = False) -> bool:
    """Match as git's pathspecs do, where `*` also matches `/`. With `braces`, `{a,b}` is either, as in Argo CD."""
    return fnmatch.fnmatch(path, pattern, flags=fnmatch.DOTMATCH | fnmatch.CASE | fnmatch.BRACE * braces)


def matches_by_segment(pattern: str, path: str, *, globstar: bool = False) -> bool:
    """Match as Go's `path.Match` does, where `*` stops at `/`. With `globstar`, `**` is any number of folders."""
    return glob.globmatch(path, pattern, flags=glob.DOTGLOB | glob.CASE | glob.GLOBSTAR * globstar)


def is_selected(path: str, patterns: Iterable[str]) -> bool:
    """Return whether a user's globs match a file, or a folder that holds it. `*` also matches `/`."""
    globs = [os.path.relpath(one or os.curdir) for one in patterns]
    globs = [wide for one in globs for wide in (one, one.removeprefix("**/"), one.replace("/**/", "/"))]
    globs += ["*" if one == os.curdir else f"{one}/*" for one in globs]
    return bool(path and globs) and fnmatch.fnmatch(os.path.relpath(path), globs, flags=fnmatch.DOTMATCH | fnmatch.CASE)
