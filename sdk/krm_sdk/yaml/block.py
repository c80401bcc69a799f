"""Splices for collections in block style.

The standing danger is a block scalar, which swallows the comments and blank lines that come to follow it.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from .emit import (
    Style,
    Written,
    block_lines,
    has_comments,
    head_lines,
    inline,
    is_filled,
    is_literal,
    lines_after_indicator,
    opens_block_scalar,
)
from .flow import entry_start as flow_entry_start
from .lines import Splice, column, indentation, line_end, line_start, next_line, skip_gap, starts_line
from .parser import block_header, keeps_blank_lines
from .tree import Collection, Mapping, Node, Scalar, last_leaf


def entry_start(text: str, parent: Collection, index: int) -> int:
    """Return the position of an entry's key or dash."""
    if parent.flow:
        return flow_entry_start(text, parent, index)
    return skip_gap(text, parent.value_at(index - 1).end) if index else parent.open


def after_indicator(text: str, parent: Collection, index: int) -> int | None:
    """Return the position after an entry's colon or dash. None for a key that has no colon."""
    if not isinstance(parent, Mapping):
        return entry_start(text, parent, index) + 1
    key_end = parent.key_at(index).end
    return None if parent.value_at(index).end == key_end else skip_gap(text, key_end) + 1


def is_inline(node: Node) -> bool:
    if isinstance(node, Collection):
        return node.flow
    return not (isinstance(node, Scalar) and node.is_block)


def comment_span(text: str, parent: Collection, index: int) -> tuple[int, int] | None:
    """Return where an entry's own line comment stands or would stand, with the space before it."""
    node = parent.value_at(index)
    if parent.flow:
        found = re.compile(r"(?:[ \t]*,)?(?=[ \t]*[#\r\n])").match(text, node.end)
        return (found.end(), line_end(text, node.end)) if found else None
    if is_inline(node):
        start = node.end
    elif isinstance(node, Scalar):
        start = block_header(node, text)[1]
    else:
        assert isinstance(node, Collection)
        start = after_indicator(text, parent, index) or node.start
        end = line_end(text, start)
        if end > node.open:
            return None
        start += len(text[start:end].split(" #")[0].split("\t#")[0].rstrip())
    return start, line_end(text, start)


def replace(text: str, parent: Collection, index: int, value: Any, style: Style, quote: str) -> list[Splice]:
    old = parent.value_at(index)
    at = column(text, parent.open)
    start = after_indicator(text, parent, index)
    if (
        start
        and is_inline(old)
        and not isinstance(value, Written)
        and not is_filled(value)
        and not is_literal(value, style)
    ):
        space = " " if old.start == start else ""
        return [(old.start, old.end, space + inline(value, style, flow=False, quote=quote))]

    end = end_of_comments(text, old.end, at) if has_comments(value) else line_end(text, old.end)
    dash = not isinstance(parent, Mapping)
    first, *rest = _safely(text, end, at, style, lambda safe: lines_after_indicator(value, at, safe, dash=dash))
    if start is None:
        return [(end, end, style.newline.join(["", f"{' ' * at}:{first}", *rest]))]
    span = comment_span(text, parent, index)
    brings_comment = (isinstance(value, Written) and value.comment) or (" #" in first and has_comments(value))
    comment = text[slice(*span)] if span and not brings_comment else ""
    if isinstance(value, Written) and "#" not in comment:
        comment = ""
    if comment.startswith("#"):
        comment = " " + comment
    lines = [first, *rest]
    # A comment cannot stand inside a scalar that is folded over lines.
    is_folded = isinstance(value, Written) and value.lines and not opens_block_scalar(first)
    if comment and first and not is_folded and _starts_folded(value):
        lines[:1] = ["", " " * (at + 1) + first]
    lines[-1 - len(value.foot) if is_folded else 0] += comment
    splices = [(start, end, style.newline.join(lines))]
    if (head := head_lines(value, at)) and (span := head_span(text, parent, index)):
        splices.append((*span, style.newline.join([*head, ""])))
    return splices


def _starts_folded(value: Any) -> bool:
    """Return whether the first scalar or flow collection in a value runs over lines, and is no block scalar."""
    if isinstance(value, Written):
        if value.lines:
            return len(value.lines) > 1 and not opens_block_scalar(value.lines[0])
        value = value.value
    return is_filled(value) and _starts_folded(next(iter(value.values() if isinstance(value, dict) else value)))


def head_span(text: str, parent: Collection, index: int) -> tuple[int, int] | None:
    """Return the comment lines right above an entry. None if it does not start its line."""
    start = entry_start(text, parent, index)
    if not starts_line(text, start):
        return None
    # The last lines of a block scalar may look like comments.
    floor = next_line(text, parent.value_at(index - 1).end) if index else 0
    first = end = line_start(text, start)
    while first > floor:
        above = line_start(text, first - (2 if text.startswith("\r\n", first - 2) else 1))
        line = text[above:first]
        # A deeper comment belongs to the entry before, if there is one.
        if not (line[: start - end + 1].lstrip(" ") if index else line.lstrip(" \t")).startswith("#"):
            break
        first = above
    return first, end


def end_of_comments(text: str, position: int, at: int) -> int:
    """Return the end of a line, or of the comments under it that are indented past column `at` and so belong to it."""
    end = line_end(text, position)
    for line, stop in _gap_lines(text, end):
        if not line.strip() or indentation(line) <= at:
            break
        end = stop
    return end


def end_of_gap(text: str, start: int, at: int) -> int:
    """Return the start of the first line from `start` on that no block scalar in an entry at column `at` could take."""
    before = start - (2 if text.startswith("\r\n", start - 2) else 1)
    return next_line(text, _swallowed_until(text, before, at, blank=True))


def insert(text: str, parent: Collection, index: int, entries: Any, style: Style) -> list[Splice]:
    at = column(text, parent.open)
    if index == 0:
        lines = [*block_lines(entries, at, style), " " * at]
        if span := head_span(text, parent, 0):
            return [(span[0], span[0], style.newline.join([*lines[:-1], ""]))]
        return [(parent.open, parent.open, style.newline.join(lines).lstrip(" "))]
    end = end_of_comments(text, parent.value_at(index - 1).end, at)
    lines = _safely(text, end, at, style, lambda safe: block_lines(entries, at, safe))
    return [(end, end, style.newline.join(["", *lines]))]


def delete(text: str, parent: Collection, first: int, stop: int, *, keep_head: bool = False) -> list[Splice]:
    """Remove entries `first` to `stop`, which are not all of them, with their comments."""
    start = entry_start(text, parent, first)
    at = column(text, start)
    end = end_of_comments(text, parent.value_at(stop - 1).end, at)
    head = head_span(text, parent, first)
    if head is None:
        following = entry_start(text, parent, stop)
        if not text[end:following].strip():
            return [(start, following, "")]
        return [(len(text[:start].rstrip(" ")), end, "")]
    before = last_leaf(parent.value_at(first - 1)) if first else None
    if isinstance(before, Scalar) and before.is_block:
        end = _swallowed_until(text, end, at, blank=keeps_blank_lines(before, text))
    return [(head[keep_head], next_line(text, end), "")]


def _gap_lines(text: str, end: int) -> Iterator[tuple[str, int]]:
    """Yield the blank and comment lines after the line that ends at `end`, each with its own end."""
    while (start := next_line(text, end)) < len(text):
        end = line_end(text, start)
        line = text[start:end]
        if line.strip(" \t")[:1] not in ("", "#"):
            return
        yield line, end


def _swallowed_until(text: str, end: int, at: int, *, blank: bool = False) -> int:
    """Return the end of the last line that a block scalar ending at `end`, in an entry at column `at`, could take."""
    last = end
    for line, stop in _gap_lines(text, end):
        if indentation(line) > at or (blank and not line.strip()):
            last = stop
        elif line.strip():
            break
    return last


def _safely(text: str, end: int, at: int, style: Style, write: Callable[[Style], list[str]]) -> list[str]:
    exposed = _swallowed_until(text, end, at) != end
    return write(msgspec.structs.replace(style, literals=False) if exposed else style)
