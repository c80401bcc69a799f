"""Writes new values. Long strings are never folded."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from .errors import MAX_DEPTH, too_deep
from .lines import newline_of
from .scalars import Verbatim, as_json, can_be_literal, write_scalar
from .tree import Collection, Node

# YAML needs `? ` before a key of over 1,024 characters; libyaml 0.1.7 counts bytes.
_LONGEST_SIMPLE_KEY = 1000
_JSON_START = re.compile(r'[\[\s]*(?:\{\s*)?["\]}]|\[\s*[-0-9tfn]')


class Style(msgspec.Struct, frozen=True):
    newline: str = "\n"
    json: bool = False
    indent_lists: bool = False
    literals: bool = True


class Written:
    """A value with the spelling and comments that it had elsewhere.

    `lines` is the text of a scalar or a flow collection under a key in column 0. Where that does not fit, `value` is
    written.
    """

    __slots__ = ("comment", "foot", "head", "lines", "value")

    def __init__(self, value: Any, lines: list[str] | None = None) -> None:
        self.value = value
        self.lines = lines
        self.head: list[str] = []
        self.comment = ""
        self.foot: list[str] = []


class Copyable:
    """What can be a value, and is then copied as written."""

    __slots__ = ()

    def _written(self) -> Written | None:
        raise NotImplementedError


def bare(value: Any) -> Any:
    """Return a value without its comments and layout."""
    if isinstance(value, Written):
        return bare(value.value)
    if isinstance(value, dict):
        return {key: bare(inner) for key, inner in value.items()}
    return [bare(inner) for inner in value] if isinstance(value, list) else value


def has_comments(value: Any) -> bool:
    if isinstance(value, Written):
        in_flow = is_filled(value.value) and any("#" in line for line in value.lines or ())
        return bool(value.comment or any(value.head) or value.foot or in_flow) or has_comments(value.value)
    return is_filled(value) and any(map(has_comments, value.values() if isinstance(value, dict) else value))


def indents_lists(text: str) -> bool:
    found = re.search(r"(?m)^([ -]*)[^\s#].*:\r?\n( *)- ", text)
    return found is not None and len(found[2]) > len(found[1])


def style_of(text: str, root: Node | None, *, lists: bool = True) -> Style:
    """Return the style for what is added to a text. Without `lists`, it does not look at how those are indented."""
    json = isinstance(root, Collection) and root.flow and bool(_JSON_START.match(text, root.open))
    return Style(newline_of(text), json, lists and indents_lists(text))


def plain_data(value: Any, depth: int = 0) -> Any:
    """Return `value` as dicts, lists and scalars. Anything that has no YAML form is a TypeError."""
    if value is None or type(value) in (str, int, bool, float, Verbatim, Written):
        return value
    if isinstance(value, Copyable):
        return value._written()
    if depth >= MAX_DEPTH:
        raise too_deep()
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            raise TypeError("the keys of a map must be strings")
        return {str.__str__(key): plain_data(member, depth + 1) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(member, depth + 1) for member in value]
    if isinstance(value, str):
        return "".join(value)
    return plain_data(msgspec.to_builtins(value), depth + 1)


def is_filled(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


def is_literal(value: Any, style: Style) -> bool:
    return style.literals and type(value) is str and can_be_literal(value)


def _is_long(key: str) -> bool:
    return len(key) * 4 > _LONGEST_SIMPLE_KEY and len(key.encode()) > _LONGEST_SIMPLE_KEY


def _at_column(lines: list[str], column: int) -> list[str]:
    return [" " * column + line if line else "" for line in lines]


def block_lines(value: dict[str, Any] | list[Any] | Written, column: int, style: Style) -> list[str]:
    """Return the entries of a block collection whose keys or dashes stand at `column`."""
    if isinstance(value, Written):
        return block_lines(value.value, column, style) + _at_column(value.foot, column)
    margin = " " * column
    lines = []
    if isinstance(value, dict):
        for key, member in value.items():
            first, *rest = lines_after_indicator(member, column, style, dash=False)
            name = write_scalar(key, flow=False)
            lines += head_lines(member, column)
            lines += [f"{margin}? {name}", f"{margin}:{first}"] if _is_long(name) else [f"{margin}{name}:{first}"]
            lines += rest
    else:
        for member in value:
            first, *rest = lines_after_indicator(member, column, style, dash=True)
            lines += [*head_lines(member, column), f"{margin}-{first}", *rest]
    return lines


def opens_block_scalar(line: str) -> bool:
    return re.match(r" *(?:!\S* +)?[|>]", line) is not None


def _foot_lines(value: Written, first_line: str, column: int) -> list[str]:
    return _at_column(value.foot, column if opens_block_scalar(first_line) else column + 2)


def head_lines(value: Any, column: int) -> list[str]:
    return _at_column(value.head, column) if isinstance(value, Written) else []


def lines_after_indicator(value: Any, column: int, style: Style, *, dash: bool) -> list[str]:
    """Return what follows a colon or a dash: the rest of that line, then whole lines."""
    copy = value if isinstance(value, Written) else None
    comment = " " + copy.comment if copy and copy.comment else ""
    if copy and copy.lines:
        first, *rest = copy.lines
        lines = [first and " " + first, *_at_column(rest, column)]
        is_block = opens_block_scalar(first)
        if style.literals or not is_block:
            lines[0 if is_block else -1] += comment
            return lines + _foot_lines(copy, first, column)
    inner = copy.value if copy else value
    if is_filled(inner):
        # Level with its key, a list's last comments would read as those of the next key.
        level = isinstance(inner, list) and not dash and not style.indent_lists and not (copy and copy.foot)
        lines = block_lines(value, column if level else column + 2, style)
        if dash and not comment and lines[0].lstrip()[:1] not in ("", "#"):
            return [lines[0][column + 1 :], *lines[1:]]
        return [comment, *lines]
    if copy:
        first, *rest = lines_after_indicator(inner, column, style, dash=dash)
        return [first + comment, *rest, *_foot_lines(copy, first, column)]
    if is_literal(value, style):
        margin = " " * (column + 2)
        body = [margin + line if line else "" for line in value.removesuffix("\n").split("\n")]
        return [" |" if value.endswith("\n") else " |-", *body]
    return [" " + inline(value, style, flow=False)]


def inline(value: Any, style: Style, *, flow: bool, quote: str = "", margin: str | None = None) -> str:
    """Return a value on one line; or, as JSON with a `margin`, spread over lines that start with it."""
    if isinstance(value, Written):
        text = value.lines[0] if value.lines and len(value.lines) == 1 else ""
        if text[:1] in ("'", '"', "[", "{") and not style.json:
            return text
        value = value.value
    if style.json and isinstance(value, Verbatim):
        value = as_json(value)
    if not isinstance(value, dict | list):
        return write_scalar(value, flow=flow, quote='"' if style.json else quote)
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    if margin is None or not style.json or not value:
        return opening + ", ".join(flow_entries(value, style)) + closing
    inner = margin + ("\t" if "\t" in margin else "  ")
    body = f",{style.newline}{inner}".join(flow_entries(value, style, inner))
    return f"{opening}{style.newline}{inner}{body}{style.newline}{margin}{closing}"


def flow_entries(value: dict[str, Any] | list[Any], style: Style, margin: str | None = None) -> list[str]:
    if isinstance(value, list):
        return [inline(member, style, flow=True, margin=margin) for member in value]
    entries = []
    for key, member in value.items():
        name = inline(key[:] if style.json else key, style, flow=True)
        entries.append(f"{'? ' * _is_long(name)}{name}: {inline(member, style, flow=True, margin=margin)}")
    return entries


def dump(value: Any, column: int = 0) -> str:
    """Return a whole document in block style."""
    value = plain_data(value)
    if not is_filled(value.value if isinstance(value, Written) else value):
        return " " * column + inline(value, Style(), flow=False) + "\n"
    return "\n".join(head_lines(value, column) + block_lines(value, column, Style())) + "\n"
