"""Writes Markdown in which users' text stays text: it makes no link, mention, HTML, table cell or line of its own."""

import re
from collections.abc import Iterable, Sequence

from krmkit.quoting import escaped

# A backslash does not stop GitHub from linking an address or a mention. Only code does.
_PLAIN_WORD = r"(?!\d+[.)])\(?[A-Za-z0-9]+([-'][A-Za-z0-9]+)*\)?[,.;:]?"


def code(value: str) -> str:
    """Return a name or a path as inline code. An empty one stays empty."""
    return _span(escaped(value))


def text(value: str) -> str:
    """Return a sentence with each word as inline code that is not plainly a word."""
    return " ".join(word if re.fullmatch(_PLAIN_WORD, word) else _span(word) for word in escaped(value).split())


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """Return a table's lines. Each cell is Markdown already, as `code` and `text` return it."""
    lines = [header, ["---"] * len(header), *rows]
    return ["| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |" for cells in lines]


def block(lines: Iterable[str], language: str = "") -> list[str]:
    """Return the lines in a code block that none of them can close."""
    shown = list(map(escaped, lines))
    fence = _fence("\n".join(shown), 3)
    return [fence + language, *shown, fence]


def _span(value: str) -> str:
    fence, margin = _fence(value, 1), " " * ("`" in value or value != value.strip())
    return value and f"{fence}{margin}{value}{margin}{fence}"


def _fence(value: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", value))])
