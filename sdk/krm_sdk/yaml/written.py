"""Copies a node as it is written, with its comments, to be written elsewhere."""

from typing import Any

from . import block
from .comments import entries_to
from .emit import Written
from .errors import Path, YamlError
from .lines import column, has_unusual_breaks, indentation, line_start, next_line, reindent
from .parser import block_header, keeps_blank_lines, parse
from .scalars import can_be_literal, fits_plain, write_scalar
from .tree import Alias, Collection, Mapping, Node, Scalar, copy_key, copy_of, find, follow, walk


def written_at(text: str, root: Node | None, path: Path) -> Written | None:
    """Return the node at `path` with the comments above it, on its line and inside it. None if it is absent."""
    node = find(root, path)
    if node is None:
        return None
    if entries := path and entries_to(root, path):
        parent, index = entries[-1]
        copy = _entry(text, parent, index)
        if span := block.head_span(text, parent, index):
            copy.head[:0] = _gap(text[slice(*span)])
        return copy
    copy = _written(text, node, None, node.start if path else 0)
    if not path and isinstance(node, Collection) and not node.flow:
        copy.foot = list(filter(None, _gap(text[_end_of_entries(text, node) :])))
    return copy


def from_text(text: str) -> Written:
    """Return the value of `text`, which is what follows `key: `, with its later lines indented from that key."""
    source = "key: " + text.removesuffix("\n") + "\n"
    root = parse(source).root
    if not isinstance(root, Mapping) or len(root) != 1:
        raise YamlError("expected one value; indent its later lines")
    copy = _entry(source, root, 0)
    if isinstance(node := root.value_at(0), Scalar) and node.is_block:
        copy.lines = _lines(source, node, 0)
    return copy


def styled(text: str, style: str) -> Written:
    """Return a scalar with this spelling, in a style given by its indicator."""
    if not style and fits_plain(text, flow=False):
        return from_text(text)
    if style in ("|", ">") and can_be_literal(text.removesuffix("\n") + "\n"):
        lines = text.removesuffix("\n").split("\n")
        header = (style if len(lines) == 1 else "|") + "-" * (not text.endswith("\n"))
        return Written(text, [header, *(line and "  " + line for line in lines)])
    return Written(text, [write_scalar(text, flow=False, quote="'" if style == "'" else '"')])


def _entry(text: str, parent: Collection, index: int) -> Written:
    node = parent.value_at(index)
    if parent.flow:
        copy = _written(text, node, None, node.start)
    else:
        start = block.after_indicator(text, parent, index) or node.start
        at = column(text, parent.open)
        copy = _written(text, node, at, next_line(text, start))
        if isinstance(node, Collection) and not node.flow:
            end = _end_of_entries(text, node)
        else:
            copy.head = list(filter(None, _gap(text[start : node.start])))
            end = next_line(text, node.end)
        copy.foot = _gap(text[end : block.end_of_comments(text, node.end, at)])
    if span := block.comment_span(text, parent, index):
        copy.comment = text[slice(*span)].strip()
    return copy


def _written(text: str, node: Node, at: int | None, gap_start: int) -> Written:
    """Return a node with its comments from `gap_start` on. `at` is the column of its key or dash."""
    if isinstance(node, Alias):
        return _written(text, node.target, None, node.target.start)
    if isinstance(node, Scalar):
        whole = not node.is_block or (at is not None and node.text.strip() and not keeps_blank_lines(node, text))
        return Written(copy_of(node), _lines(text, node, at or 0) if whole and not node.anchor else None)
    assert isinstance(node, Collection)
    if node.flow:
        alone = not node.anchor and not any(inner.anchor or isinstance(inner, Alias) for _, _, inner in walk(node))
        return Written(copy_of(node), _lines(text, node, at or 0) if alone and text[node.open] in "[{" else None)
    copies = []
    for index in range(len(node)):
        copies.append(copy := _entry(text, node, index))
        start = _end_of_entries(text, node, index) if index else gap_start
        copy.head[:0] = _gap(text[start : line_start(text, block.entry_start(text, node, index))])
    if not isinstance(node, Mapping):
        return Written(copies)
    value: dict[str, Any] = {}
    for key, inner in node.entries.items():
        position = node.positions.get(key)
        value[copy_key(node, key)] = copy_of(follow(inner)) if position is None else copies[position]
    return Written(value)


def _end_of_entries(text: str, node: Collection, count: int | None = None) -> int:
    """Return the start of the line after the first `count` entries, or all, with the comments under them."""
    last = node.value_at((count or len(node)) - 1)
    return next_line(text, block.end_of_comments(text, last.end, column(text, node.open)))


def _gap(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line[:1] in ("", "#")]


def _lines(text: str, node: Node, at: int) -> list[str] | None:
    """Return the node's text, with its later lines as they would stand under a key in column 0."""
    raw = text[node.start : node.end]
    if has_unusual_breaks(raw):
        return None
    first, *rest = raw.replace("\r\n", "\n").split("\n")
    if isinstance(node, Scalar) and node.is_block:
        header = text[node.start : block_header(node, text)[1]]
        return None if "\n" in header else [header, *(reindent(line, -at) for line in rest)]
    margin = min((indentation(line) for line in rest if line.strip()), default=0)
    return [first, *("  " + line[margin:] if line.strip() else "" for line in rest)]
