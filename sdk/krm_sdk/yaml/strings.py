"""Changes part of a long string where it stands, keeping its folds, escapes and indentation."""

import re
from bisect import bisect_left

from .errors import YamlError
from .lines import Splice, indentation, line_end, next_line
from .parser import block_header, parse
from .scalars import escape
from .tree import Scalar, find

_MOST_TRIES = 4


def patch_string(text: str, old: Scalar, new: str, column: int, newline: str) -> Splice | None:
    """Return a splice inside `old` that makes it `new`, confirmed by the parser; None if there is none."""
    raw = text[old.start : old.end]
    if not old.style or old.tag or not ("\n" in raw or "\\" in raw):
        return None
    before, removed, added = _difference(old.text, new)
    if not removed or not added.replace("\n", "").replace("\t", "").isprintable():
        return None
    body = next_line(text, block_header(old, text)[1]) - old.start if old.is_block else 0
    target, replacement = (_as_written(part, old, raw[body:], newline) for part in (removed, added))
    places = [found.start() for found in re.compile(re.escape(target)).finditer(raw, body)]
    # Most likely, as many look-alikes come first in the text as in the value.
    earlier = old.text.count(removed, 0, before)
    for place in (places[earlier:] + places[:earlier])[:_MOST_TRIES]:
        candidate = raw[:place] + replacement + raw[place + len(target) :]
        after = text[old.end : line_end(text, old.end)] if old.is_block else ""
        if _reads_as(f"{' ' * column}k: {candidate}{after}\n", new) and _same_margin(old, raw, candidate, body):
            return old.start + place, old.start + place + len(target), replacement
    return None


def _difference(old: str, new: str) -> tuple[int, str, str]:
    """Return where the strings part, and what each has there, widened to start and end on a visible character."""
    head = _shared_length(old, new)
    tail = _shared_length(old[head:][::-1], new[head:][::-1])
    head = max(len(old[:head].rstrip()) - 1, 0)
    tail = max(len(old[len(old) - tail :].lstrip()) - 1, 0) or min(tail, len(old) - len(old.rstrip("\n")))
    return head, old[head : len(old) - tail], new[head : len(new) - tail]


def _shared_length(one: str, other: str) -> int:
    return bisect_left(range(min(len(one), len(other))), True, key=lambda n: one[: n + 1] != other[: n + 1])


def _margin(body: str) -> int:
    return next((indentation(line) for line in body.splitlines() if line.strip(" ")), 0)


def _same_margin(old: Scalar, raw: str, candidate: str, body: int) -> bool:
    """Return whether a block scalar keeps its margin. Without it, it would swallow the comments after it."""
    return not old.is_block or _margin(raw[body:]) == _margin(candidate[body:])


def _as_written(part: str, old: Scalar, body: str, newline: str) -> str:
    if old.style == '"':
        return escape(part)
    if old.style == "'":
        return part.replace("'", "''")
    first, *rest = part.split("\n")
    margin = " " * (_margin(body) - _margin(old.text))
    return newline.join([first, *(margin + line if line else "" for line in rest)])


def _reads_as(snippet: str, wanted: str) -> bool:
    try:
        node = find(parse(snippet).root, ("k",))
    except YamlError:
        return False
    ends_there = node is not None and not snippet[node.end :].strip(" \r\n")
    return isinstance(node, Scalar) and node.text == wanted and ends_there and "\n\n" not in snippet[node.end :]
