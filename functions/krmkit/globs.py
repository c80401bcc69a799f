"""Matches paths against globs, in the dialect of each tool."""

from wcmatch import fnmatch, glob


def matches_across_folders(pattern: str, path: str, *, braces: bool = False) -> bool:
    """Match as git's pathspecs do, where `*` also matches `/`. With `braces`, `{a,b}` is either, as in Argo CD."""
    return fnmatch.fnmatch(path, pattern, flags=fnmatch.DOTMATCH | fnmatch.CASE | fnmatch.BRACE * braces)


def matches_by_segment(pattern: str, path: str, *, globstar: bool = False) -> bool:
    """Match as Go's `path.Match` does, where `*` stops at `/`. With `globstar`, `**` is any number of folders."""
    return glob.globmatch(path, pattern, flags=glob.DOTGLOB | glob.CASE | glob.GLOBSTAR * globstar)
