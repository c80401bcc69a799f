"""Matches paths against globs, in the dialect of each tool. wcmatch is slow to import, so each function does that."""

import os
import re
from collections.abc import Iterable

_GO_MEMBER = r"(\\.|[^\\\]-])(?:-(\\.|[^\\\]-]))?"
_GO_TOKEN = rf"(?s)\\.|\[\^?+(?:{_GO_MEMBER})++\]|."


def matches_across_folders(pattern: str, path: str, *, braces: bool = False) -> bool:
    """Match as git's pathspecs do, where `*` also matches `/`. With `braces`, `{a,b}` is either, as in Argo CD."""
    from wcmatch import fnmatch

    return fnmatch.fnmatch(path, pattern, flags=fnmatch.DOTMATCH | fnmatch.CASE | fnmatch.BRACE * braces)


def matches_by_segment(pattern: str, path: str, *, globstar: bool = False, braces: bool = False) -> bool:
    """Match as Go's `path.Match` does, where `*` stops at `/`. With `globstar`, `**` is any number of folders."""
    from wcmatch import glob

    flags = glob.DOTGLOB | glob.CASE | glob.GLOBSTAR * globstar | glob.BRACE * braces
    return glob.globmatch(path, pattern, flags=flags)


def go_pattern(pattern: str) -> re.Pattern[str]:
    """Return the expression whose `fullmatch` is Go's `path.Match` on one name. A malformed pattern matches nothing."""
    chunks = [""]
    for token in (found[0] for found in re.finditer(_GO_TOKEN, pattern)):
        if token in ("[", "\\"):
            return re.compile("(?!)")
        if token == "*":
            chunks.append("")
        else:
            chunks[-1] += "." if token == "?" else _go_class(token) if token[0] == "[" else re.escape(token[-1])
    # Each `*` but the last takes as little as it can and never tries again, so no pattern runs away.
    middle = "".join(f"(?>.*?{chunk})" for chunk in chunks[1:-1])
    return re.compile(chunks[0] + middle + (f".*{chunks[-1]}" if chunks[1:] else ""), re.DOTALL)


def _go_class(token: str) -> str:
    ranges = [(low[-1], (high or low)[-1]) for low, high in re.findall(_GO_MEMBER, token[1:-1].removeprefix("^"))]
    members = "".join(f"{re.escape(low)}-{re.escape(high)}" for low, high in ranges if low <= high)
    one_of = f"[{members}]" if members else "(?!)"
    return f"(?!{one_of})." if token[1] == "^" else one_of


def is_selected(path: str, patterns: Iterable[str]) -> bool:
    """Return whether a user's globs match a file, or a folder that holds it. `*` also matches `/`."""
    if not (globs := [os.path.relpath(one or os.curdir) for one in patterns]):
        return False
    from wcmatch import fnmatch

    globs = [wide for one in globs for wide in (one, one.removeprefix("**/"), one.replace("/**/", "/"))]
    globs += ["*" if one == os.curdir else f"{one}/*" for one in globs]
    return bool(path) and fnmatch.fnmatch(os.path.relpath(path), globs, flags=fnmatch.DOTMATCH | fnmatch.CASE)


def matches_as_argo(pattern: str, text: str, separator: str = "") -> bool:
    """Match as an AppProject's patterns do: `*` and `?` stop at the separator, if there is one, and `**` does not."""
    from wcmatch import fnmatch

    pieces = {"(": r"\(", ")": r"\)"} | ({"*": f"*([!{separator}])", "?": f"[!{separator}]"} if separator else {})
    extended = re.sub(r"\*+|[?()]", lambda found: pieces.get(found[0], found[0]), pattern)
    flags = fnmatch.DOTMATCH | fnmatch.CASE | fnmatch.BRACE | fnmatch.EXTMATCH
    return fnmatch.fnmatch(text, extended, flags=flags) if pattern and text else not (text or pattern.strip("*"))
