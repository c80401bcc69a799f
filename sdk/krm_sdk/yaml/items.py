"""Takes the `items` of a ResourceList or a List out as documents of their own, and puts them back."""

import re
from collections.abc import Iterable
from itertools import pairwise

import msgspec

from .document import YamlDocument
from .emit import dump
from .errors import LimitError, YamlError
from .json_text import list_items
from .lines import before_comments, column, indentation, line_start, next_line, reindent, skip_gap, starts_line
from .outline import outline_many
from .tree import Alias, Collection, Node, Sequence, copy_of, describe, follow, is_null, walk

_ITEMS_LINE = re.compile(r"(?m)^items:[ \t]*(?:(?<=[ \t])#[^\r\n]*)?\r?\n")


class Unpacked(msgspec.Struct, frozen=True):
    envelope: YamlDocument
    items: list[YamlDocument]
    dash_column: int


def unpack(text: str, line: int = 1) -> Unpacked:
    """Cut at the dashes, where each piece then parses alone; otherwise the whole list's tree decides."""
    try:
        if unpacked := _unpack_json(text, line) or _unpack_by_lines(text, line):
            return unpacked
    except LimitError:
        raise
    except YamlError:
        pass
    envelope = YamlDocument(text, line)
    if not envelope.is_mapping:
        return Unpacked(envelope, [], 0)
    return Unpacked(envelope, extract(envelope, "items", is_list=True), 0)


def _unpack_json(text: str, line: int) -> Unpacked | None:
    found = list_items(text)
    if found is None:
        return None
    start, end, spans = found
    # Keeps the line numbers of what follows the items.
    blank_lines = "\n" * text.count("\n", start, end)
    envelope = YamlDocument(f"{text[:start]}[{blank_lines}]{text[end:]}", line)
    items = []
    counted = 0
    for first, stop in spans:
        line += text.count("\n", counted, first)
        counted = first
        items.append(YamlDocument(_flow_alone(text, first, stop), line, listed=True))
    return Unpacked(envelope, items, 0)


def _flow_alone(text: str, start: int, end: int) -> str:
    margin = text[line_start(text, start) : start] if starts_line(text, start) else ""
    return reindent(text[start:end] + "\n", -indentation(margin))


def _unpack_by_lines(text: str, line: int) -> Unpacked | None:
    header = _ITEMS_LINE.search(text)
    if header is None:
        return None
    start = header.end()
    dash = skip_gap(text, start)
    if text[dash : dash + 2] not in ("- ", "-\n", "-\r"):
        return None
    at = column(text, dash)
    dashes, end = _dash_lines(text, start, at)
    if not dashes or dashes[0] != dash - at:
        return None
    # The head must parse alone too, or `items:` might be a line of a quoted string.
    YamlDocument(text[: header.start()], line)
    # Keeps the line numbers of what follows the items.
    blank_lines = "\n" * (text.count("\n", start, end) if end < len(text) else 0)
    envelope = YamlDocument(f"{text[: header.start()]}items: []\n{blank_lines}{text[end:]}", line)

    bodies, leads = [], [text[start : dashes[0]]]
    for first, stop in pairwise([*dashes, end]):
        is_bare = stop == end or text.find("#", text.rfind("\n", 0, stop - 1), stop) < 0
        body_end = stop if is_bare else before_comments(text, first, stop, at)
        bodies.append(text[first:body_end].replace("-", " ", 1))
        leads.append(text[body_end:stop])
    items = []
    line += text.count("\n", 0, start)
    for body, lead, cut in zip(bodies, leads, outline_many(bodies), strict=False):
        line += lead.count("\n")
        item = YamlDocument(body, line, lead, listed=True, cut=cut)
        if item.indent <= at or not item.is_mapping:
            return None
        items.append(item)
        line += body.count("\n")
    return Unpacked(envelope, items, at)


def _dash_lines(text: str, start: int, at: int) -> tuple[list[int], int]:
    """Return the lines with a dash at column `at`, and where the next top-level key ends them."""
    margin = " " * at
    dashes: list[int] = []
    for found in re.compile(rf"\n(?!{margin} )(?:({margin}-)(?=[ \r\n])|[^ #\r\n])").finditer(text, start - 1):
        if found[1] is None:
            return dashes, found.start() + 1
        dashes.append(found.start() + 1)
    return dashes, len(text)


def extract(parent: YamlDocument, key: str, *, is_list: bool) -> list[YamlDocument]:
    """Return the map under a top-level key, or with `is_list` each map of the list there, as documents."""
    text, line = parent.section_text(key)

    def cut(node: Node | None) -> list[YamlDocument]:
        if node is None or is_null(node):
            return []
        if is_list and not isinstance(node, Sequence):
            raise YamlError(f"expected a list, found {describe(node)}", node.start, path=(key,))
        documents = []
        counted, current = 0, line
        for member in node.children if is_list and isinstance(node, Sequence) else [node]:
            current += text.count("\n", counted, member.start)
            counted = member.start
            documents.append(YamlDocument(_standalone(text, member), current, listed=True))
            if not documents[-1].is_mapping:
                found = describe(follow(member))
                raise YamlError(f"expected a Kubernetes object, found {found}", member.start, path=(key,))
        return documents

    return parent.read((key,), cut)


def _standalone(text: str, node: Node) -> str:
    """Return a node's own text; or a copy, if it leans on an anchor outside itself."""
    inside = walk(node) if text.find("*", node.start, node.end) >= 0 else ()
    leans = any(isinstance(inner, Alias) and inner.target.start < node.start for _, _, inner in inside)
    if leans or not isinstance(node, Collection) or (node.flow and text[node.open] not in "[{"):
        return dump(copy_of(node))
    if node.flow:
        return _flow_alone(text, node.open, node.end)
    return " " * column(text, node.open) + text[node.open : next_line(text, node.end)]


def pack(items: Iterable[YamlDocument], dash_column: int) -> list[str]:
    """Return the pieces of a block list of documents."""
    pieces = []
    margin = " " * dash_column
    for item in items:
        if item.lead:
            comments = (line for line in item.lead.splitlines(keepends=True) if line.lstrip().startswith("#"))
            pieces += [line if indentation(line) <= dash_column else margin + line.lstrip() for line in comments]
        text = item.text if item.indent > dash_column else item.text_at(dash_column + 2)
        if text.startswith(margin + " ") and text[dash_column + 1] in " \r\n":
            pieces += [margin, "-", text[dash_column + 1 :]]
        else:
            pieces += [margin, "-\n", text]
    return pieces
