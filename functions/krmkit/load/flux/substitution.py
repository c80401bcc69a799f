"""Flux's `${VAR}` substitution, after fluxcd/pkg's envsubst, for variables of which some cannot be known."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from krmkit.globs import go_pattern

_START = re.compile(r"\$\$|\$\{")
_NAME = re.compile(r"\$\{(#?)(\w+)(:[-=?+]|=|:|[,^]{1,2}|/[/#%]?|##?|%%?|)")
_DEFAULTS = (":-", ":=", ":?", ":+", "=")
# The text of an argument. Only those of a replacement know escapes, and its first may hold a brace.
_PLAIN, _OFFSET = re.compile(r"(?:(?!\$\{)[^}])++"), re.compile(r"(?:(?!\$\{)[^}:])++")
_ESCAPE = re.compile(r"\\[\\/]|\$\$")
_OLD, _NEW = (re.compile(rf"(?:{_ESCAPE.pattern}|(?!\$\{{)[^{end}])++") for end in "/}")
_SEPARATORS = {":": re.compile(":+"), "/": re.compile("/+")}
_NUMBER = re.compile(r"[-+]?[0-9]{1,18}")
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


def required_variables(text: str) -> Iterator[Expression]:
    """Yield each use that has no default. One inside another's default counts, whether or not that is needed."""
    waiting = list(expressions(text))
    for expression in waiting:
        waiting += (part for argument in expression.arguments for part in argument if isinstance(part, Expression))
        if expression.name and not expression.has_default:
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
    arguments: list[tuple[str | Expression, ...]] = []

    def part(plain: re.Pattern[str]) -> str | Expression:
        """Read a text or a nested expression. Only a default may mix the two."""
        nonlocal position
        if text.startswith("${", position):
            position = (inner := _parse(text, position, depth + 1)).end
            return inner
        if not (found := plain.match(text, position)):
            raise BadExpression(start)
        position = found.end()
        return _ESCAPE.sub(lambda escape: escape[0][1], found[0]) if plain in (_OLD, _NEW) else found[0]

    if operator in _DEFAULTS:
        parts = []
        while not text.startswith("}", position):
            parts.append(part(_PLAIN))
        arguments.append(tuple(parts))
    elif operator[:1] in ("#", "%"):
        arguments.append((part(_PLAIN),))
    elif operator[:1] in _SEPARATORS:
        is_replacement = operator[0] == "/"
        arguments.append((part(_OLD if is_replacement else _OFFSET),))
        if separator := _SEPARATORS[operator[0]].match(text, position):
            position = separator.end()
            if not (is_replacement and text.startswith("}", position)):
                arguments.append((part(_NEW if is_replacement else _PLAIN),))
        elif is_replacement:
            raise BadExpression(start)
    if not text.startswith("}", position):
        raise BadExpression(start)
    return Expression(start, position + 1, head[2], operator, tuple(arguments))


def _apply(operator: str, value: str, first: str = "", second: str | None = None) -> str:
    if operator in _DEFAULTS:
        return first
    if operator == ":":
        return _substring(value, first, second)
    if operator[:1] == "#":
        return _trimmed(value, first, is_greedy=operator == "##")
    if operator[:1] == "%":
        # Flux reverses the pattern too, with its brackets and escapes.
        return _trimmed(value[::-1], first[::-1], is_greedy=operator == "%%")[::-1]
    if operator == "//":
        _require_room(value.count(first) * len(second or ""))
        return value.replace(first, second or "")
    return {
        "length": str(len(value.encode())),
        ",": value[:1].lower() + value[1:],
        ",,": value.lower(),
        "^": value[:1].upper() + value[1:],
        "^^": value.upper(),
        "/": value.replace(first, second or "", 1),
        "/#": second + value.removeprefix(first) if second is not None and value.startswith(first) else value,
        "/%": value.removesuffix(first) + second if second is not None and value.endswith(first) else value,
    }.get(operator, value)


def _substring(value: str, offset: str, length: str | None) -> str:
    if not all(_NUMBER.fullmatch(number) for number in (offset, length) if number is not None):
        return value
    rest = value.encode()[int(offset) :]
    return (rest if length is None else rest[: int(length)]).decode(errors="replace")


def _trimmed(value: str, pattern: str, *, is_greedy: bool) -> str:
    """Return the value without the shortest, or the longest, start that the pattern matches."""
    expression, lengths = go_pattern(pattern), range(len(value), 0, -1) if is_greedy else range(1, len(value) + 1)
    return value[next((length for length in lengths if expression.fullmatch(value, 0, length)), 0) :]
