"""Flux's `${VAR}` substitution, after fluxcd/pkg's envsubst, for variables of which some cannot be known."""

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

_START = re.compile(r"\$\$|\$\{")
_NAME = re.compile(r"\$\{(#?)(\w+)(:[-=?+]|=|:|,,?|\^\^?|/[/#%]?|##?|%%?|)")
_DEFAULTS = (":-", ":=", ":?", ":+", "=")
_MAX_DEPTH = 20
# The API server takes no larger request, so Flux could not apply the object.
MAX_FILLED = 3 * 2**20


class BadExpression(ValueError):
    """A `${` that Flux cannot read, which fails the whole unit. `position` is where it starts."""

    def __init__(self, position: int) -> None:
        super().__init__(position)
        self.position = position


class Expression(NamedTuple):
    start: int
    end: int
    # Empty for `$$`, which stands for one dollar sign.
    name: str
    operator: str = ""
    # Each a sequence of text and expressions.
    arguments: tuple[tuple["str | Expression", ...], ...] = ()

    @property
    def has_default(self) -> bool:
        return self.operator in _DEFAULTS


def expressions(text: str) -> Iterator[Expression]:
    position = 0
    while found := _START.search(text, position):
        expression = Expression(*found.span(), "") if found[0] == "$$" else _parse(text, found.start(), 0)
        position = expression.end
        yield expression


def substitute(text: str, value_of: Callable[[str], str | None]) -> str:
    """Return the text with its variables filled in, or raise OverflowError if they come to over MAX_FILLED.

    `value_of` gives "" for a variable that is unset, and None for an unknown one, which is left as written.
    """
    pieces, position, size = [], 0, 0
    for expression in expressions(text):
        value = evaluate(expression, value_of)
        _require_room(size := size + len(value or ""))
        pieces += [
            text[position : expression.start],
            text[expression.start : expression.end] if value is None else value,
        ]
        position = expression.end
    return "".join(pieces) + text[position:]


def evaluate(expression: Expression, value_of: Callable[[str], str | None]) -> str | None:
    if not expression.name:
        return "$"
    value = value_of(expression.name)
    if value is None or (value and expression.has_default):
        return value
    arguments = []
    for argument in expression.arguments:
        text = ""
        for part in argument:
            if (piece := part if isinstance(part, str) else evaluate(part, value_of)) is None:
                return None
            _require_room(len(text := text + piece))
        arguments.append(text)
    return _apply(expression.operator, value, *arguments)


def _require_room(size: int) -> None:
    if size > MAX_FILLED:
        raise OverflowError


def _parse(text: str, start: int, depth: int) -> Expression:
    head = _NAME.match(text, start)
    if head is None or depth > _MAX_DEPTH or (head[1] and head[3]):
        raise BadExpression(start)
    operator, position = "length" if head[1] else head[3], head.end()
    arguments = []
    if operator in _DEFAULTS or operator[:1] in (":", "/", "#", "%"):
        separator = operator[0] if operator not in _DEFAULTS and operator[0] in ":/" else ""
        first, position = _argument(text, position, separator, depth)
        arguments.append(first)
        if separator and text.startswith(separator, position):
            second, position = _argument(text, position + 1, "", depth)
            arguments.append(second)
        elif separator == "/":
            raise BadExpression(start)
    if not text.startswith("}", position):
        raise BadExpression(start)
    return Expression(start, position + 1, head[2], operator, tuple(arguments))


def _argument(text: str, position: int, separator: str, depth: int) -> tuple[tuple[str | Expression, ...], int]:
    """Return an operator's argument, up to the separator or the closing brace, and where it ends."""
    plain = re.compile(rf"(?:\\[\\/]|(?!\$\{{)[^}}{separator}])*+")
    parts: list[str | Expression] = []
    while found := plain.match(text, position):
        parts.append(re.sub(r"\\([\\/])", r"\1", found[0]) if separator == "/" else found[0])
        position = found.end()
        if not text.startswith("${", position):
            break
        parts.append(inner := _parse(text, position, depth + 1))
        position = inner.end
    return tuple(parts), position


def _apply(operator: str, value: str, first: str = "", second: str = "") -> str:
    if operator in _DEFAULTS:
        return first
    if operator == ":":
        if not re.fullmatch(r"[-+]?\d{1,9}", first) or not re.fullmatch(r"\d{0,9}", second):
            return value
        rest = value[int(first) :]
        return rest[: int(second)] if second else rest
    if operator[:1] in ("#", "%"):
        lengths = range(1, len(value) + 1) if len(operator) == 1 else range(len(value), 0, -1)
        for length in lengths:
            if fnmatchcase(value[:length] if operator[0] == "#" else value[-length:], first):
                return value[length:] if operator[0] == "#" else value[:-length]
        return value
    if operator == "//":
        _require_room(value.count(first) * len(second))
        return value.replace(first, second)
    return {
        "length": str(len(value.encode())),
        ",": value[:1].lower() + value[1:],
        ",,": value.lower(),
        "^": value[:1].upper() + value[1:],
        "^^": value.upper(),
        "/": value.replace(first, second, 1),
        "/#": second + value.removeprefix(first) if value.startswith(first) else value,
        "/%": value.removesuffix(first) + second if value.endswith(first) else value,
    }.get(operator, value)
