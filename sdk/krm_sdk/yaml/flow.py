"""Splices for collections in flow style, JSON included."""

from typing import Any

from .emit import Style, flow_entries, inline
from .lines import Splice, before_comments, indentation, line_end, line_start, next_line, skip_gap, starts_line
from .tree import Collection, Mapping, Node, Scalar


def _comma_after(text: str, node: Node) -> int | None:
    position = skip_gap(text, node.end)
    return position if text.startswith(",", position) else None


def entry_start(text: str, parent: Collection, index: int) -> int:
    before = skip_gap(text, parent.value_at(index - 1).end) if index else parent.open
    return skip_gap(text, before + 1)


def _margin(text: str, position: int) -> str | None:
    """Return the indentation of an entry that has a line to itself."""
    return text[line_start(text, position) : position] if starts_line(text, position) else None


def _above_comments(text: str, parent: Collection, index: int) -> int:
    """Return the start of an entry, or of the comments right above it."""
    start = entry_start(text, parent, index)
    if not starts_line(text, start):
        return start
    floor = next_line(text, parent.value_at(index - 1).end if index else parent.open)
    first = line_start(text, start)
    first = before_comments(text, floor - 1, first, start - first)
    return first + indentation(text[first:start]) if "#" in text[first:start] else start


def _padding(text: str, node: Node) -> str:
    """Return the space that `{a:, b}` and `[!t, b]` need, lest the colon join the key or the comma the tag."""
    is_only_a_tag = isinstance(node, Scalar) and node.start < node.end and not node.text and not node.style
    return " " * (text[node.end - 1] == ":" or is_only_a_tag)


def ending_in_colon(node: Collection) -> list[Scalar]:
    """Return the scalars, such as the key in `{b:}`, that a space after them would turn into something else."""
    return [
        inner for inner in node.children if isinstance(inner, Scalar) and not inner.style and inner.text[-1:] == ":"
    ]


def has_brackets(text: str, node: Collection) -> bool:
    return text[node.open] in "[{"


def replace(text: str, parent: Collection, index: int, value: Any, style: Style, quote: str) -> list[Splice]:
    old = parent.value_at(index)
    margin = _margin(text, entry_start(text, parent, index)) if style.json else None
    new = inline(value, style, flow=True, quote=quote, margin=margin)
    if isinstance(parent, Mapping) and old.end == parent.key_at(index).end:
        new = ": " + new
    elif old.start == old.end:
        new = " " + new
    return [(old.start, old.end, new)]


def insert(text: str, parent: Collection, index: int, entries: Any, style: Style) -> list[Splice]:
    if not len(parent):
        return [(parent.open + 1, parent.open + 1, ", ".join(flow_entries(entries, style)))]
    neighbour = entry_start(text, parent, min(index, len(parent) - 1))
    margin = _margin(text, neighbour)
    gap = " " if margin is None else style.newline + margin
    new = f",{gap}".join(flow_entries(entries, style, margin))
    if index < len(parent):
        start = _above_comments(text, parent, index)
        return [(start, start, f"{new},{gap}")]
    last = parent.value_at(index - 1)
    end = line_end(text, last.end)
    rest = text[last.end : end].lstrip(" \t")
    if margin is not None and rest.removeprefix(",").lstrip(" \t").startswith("#"):
        # The comment stays with the entry that it describes.
        if (comma := _comma_after(text, last)) is None:
            return [(last.end, last.end, _padding(text, last) + ","), (end, end, gap + new)]
        if comma < end:
            return [(end, end, f"{gap}{new},")]
    return [(last.end, last.end, f"{_padding(text, last)},{gap}{new}")]


def delete(text: str, parent: Collection, first: int, stop: int) -> list[Splice]:
    """Remove entries `first` to `stop`, which are not all of them."""
    start = _above_comments(text, parent, first)
    last = parent.value_at(stop - 1)
    comma = _comma_after(text, last)
    if stop < len(parent):
        following = entry_start(text, parent, stop)
        if "#" not in text[last.end : following]:
            return [(start, following, "")]
    else:
        before = parent.value_at(first - 1)
        if "#" not in text[before.end : start] + text[last.end : line_end(text, last.end)]:
            return [(before.end, last.end, _padding(text, before))]
        if comma is None:
            separator = skip_gap(text, before.end)
            return [
                (separator, separator + 1, " " * text.startswith("#", separator + 1)),
                _cut(text, start, last.end),
            ]
    assert comma is not None
    if "#" in text[last.end : comma]:
        return [_cut(text, start, last.end), (comma, comma + 1, "")]
    return [_cut(text, start, comma + 1)]


def _cut(text: str, start: int, end: int) -> Splice:
    """Remove a span, and its line if only its own comment is left there."""
    if starts_line(text, start) and text[end : line_end(text, end)].lstrip(" \t")[:1] in ("", "#"):
        return line_start(text, start), next_line(text, end), ""
    return start, end, ""
