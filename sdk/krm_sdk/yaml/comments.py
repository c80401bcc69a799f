"""Reads and writes the comment above an entry and the one at the end of its line."""

import re
from collections.abc import Callable, Iterator

from . import block
from .errors import Path, YamlError
from .lines import Splice, column, line_end, line_start, newline_of, next_line, starts_line
from .parser import block_header
from .tree import Collection, Mapping, Node, Scalar, child, walk

Entry = tuple[Collection, int]


def entries_to(root: Node | None, path: Path) -> list[Entry] | None:
    """Return the entries that lead to `path`, or None where it is not written out."""
    entries = []
    node = root
    for depth, key in enumerate(path):
        if not isinstance(node, Collection) or child(node, key, path[:depth]) is None:
            return None
        index = node.positions.get(str(key)) if isinstance(node, Mapping) else int(key) % len(node)
        if index is None:
            return None
        entries.append((node, index))
        node = node.value_at(index)
    if not entries and isinstance(root, Collection) and not root.flow:
        return [(root, 0)]
    return entries or None


def _line_span(text: str, entries: list[Entry]) -> tuple[int, int]:
    parent, index = entries[-1]
    # In `- a: 1`, the item shares its line with its first entry.
    while (span := block.comment_span(text, parent, index)) is None:
        inner = parent.value_at(index)
        assert isinstance(inner, Collection)
        parent, index = inner, 0
    return span


def _head_span(text: str, entries: list[Entry]) -> tuple[int, int, int]:
    """Return the comment lines right above an entry, and the column for new ones."""
    while not starts_line(text, start := block.entry_start(text, *entries[-1])) and len(entries) > 1:
        entries = entries[:-1]
    first, end = block.head_span(text, *entries[-1]) or (line_start(text, start),) * 2
    return first, end, column(text, start)


def read_comment(text: str, root: Node | None, path: Path, *, head: bool) -> str:
    entries = entries_to(root, path)
    if entries is None:
        return ""
    if entries[-1][0].flow:
        start, end = (block.head_span if head else block.comment_span)(text, *entries[-1]) or (0, 0)
    else:
        start, end = (_head_span if head else _line_span)(text, entries)[:2]
    lines = [line.strip() for line in text[start:end].splitlines()]
    return "\n".join(line[1:].removeprefix(" ") for line in lines if line)


def write_comment(text: str, root: Node | None, path: Path, comment: str, *, head: bool) -> Splice:
    entries = entries_to(root, path)
    if entries is None or entries[-1][0].flow:
        raise YamlError("a comment needs a field that is written out in block style", path=path)
    lines = comment.splitlines()
    if not "".join(lines).replace("\t", "").isprintable() or (len(lines) > 1 and not head):
        raise YamlError("a comment takes printable text, and a line comment only one line", path=path)
    if head:
        start, end, at = _head_span(text, entries)
        return start, end, "".join(f"{' ' * at}# {line}".rstrip() + newline_of(text) for line in lines)
    start, end = _line_span(text, entries)
    return start, end, f" # {lines[0]}" if lines else ""


def comment_spans(text: str, root: Node | None) -> Iterator[tuple[int, int]]:
    """Yield every comment, from its `#` to the end of its line.

    What only looks like one, inside a scalar, is left out.
    """
    nodes = [] if root is None else [root, *(node for _, _, node in walk(root))]
    position = 0
    gaps = []
    for node in nodes:
        if isinstance(node, Scalar):
            gaps.append((position, line_end(text, block_header(node, text)[1]) if node.is_block else node.start))
            position = node.end
    for start, end in [*gaps, (position, len(text))]:
        for found in re.compile(r"(?<![\w!&*:/.-])#[^\r\n\x85\u2028\u2029]*").finditer(text, start, end):
            yield found.span()


def replace_comments(text: str, root: Node | None, replace: Callable[[str], str | None]) -> list[Splice]:
    splices = []
    for start, end in comment_spans(text, root):
        new = replace(text[start + 1 : end])
        if new is None and starts_line(text, start):
            splices.append((line_start(text, start), next_line(text, end), ""))
        elif new is None:
            first = line_start(text, start)
            splices.append((first + len(text[first:start].rstrip(" \t")), end, ""))
        elif new != text[start + 1 : end]:
            if re.search("[\0-\x08\n-\x1f\x7f-\x9f\u2028\u2029]", new):
                raise YamlError("a comment takes one line of printable text", start)
            splices.append((start + 1, end, new))
    return splices
