"""What JSON text needs beyond a YAML parser."""

import re
from collections.abc import Callable
from functools import cache

import msgspec

from .lines import indentation

# JSON takes these as they are. YAML refuses them, or reads them as line breaks.
_NOT_YAML = "[\x7f-\x9f\u2028\u2029\ufffe\uffff]"

_SPACE = r"[ \t\r\n]*"
_WIDEST_MARGIN = 80
_REFUSALS = (ValueError, StopIteration, RecursionError)


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Return a simple key with its colon, and what follows a value. Most runs never need them."""
    return re.compile(rf'"([^"\\\x00-\x1f]{{0,200}})" *:{_SPACE}'), re.compile(rf"{_SPACE}(?:(,){_SPACE}|[\]}}])")


@cache
def _scanner() -> Callable[[str, int], tuple[object, int]]:
    """Return a function that checks a value in C and finds its end. Each map is dropped as soon as it is read."""
    from json import JSONDecoder

    return JSONDecoder(object_pairs_hook=len).scan_once  # type: ignore[attr-defined, no-any-return]


def members(text: str, skip: Callable[[str, int], int] | None = None) -> tuple[dict[str, int], int] | None:
    """Return where each key starts and where the closing brace is, if the text is a JSON object with simple keys.

    `skip(key, start)` finds the end of a value in place of the usual check, unless it returns 0.
    """
    if not text.startswith("{", indentation(text[:_WIDEST_MARGIN])):
        return None
    key_pattern, after_value = _patterns()
    found = re.match(rf" *\{{{_SPACE}", text)
    keys: dict[str, int] = {}
    try:
        while found and (key := key_pattern.match(text, found.end())) and key[1] not in keys:
            keys[key[1]] = key.start()
            end = (skip and skip(key[1], key.end())) or _scanner()(text, key.end())[1]
            found = after_value.match(text, end)
            if found and not found[1]:
                closes = found[0][-1] == "}" and not text[found.end() :].strip(" \r\n")
                return (keys, found.end() - 1) if closes else None
    except _REFUSALS:
        pass
    return None


def list_items(text: str) -> tuple[int, int, list[tuple[int, int]]] | None:
    """Return the start and end of a JSON object's `items`, and of each item, if all are objects."""
    spans: list[tuple[int, int]] = []
    whole: list[int] = []

    def skip_items(key: str, start: int) -> int:
        found = re.compile(_SPACE).match(text, start + 1) if key == "items" and text.startswith("[", start) else None
        while found and text.startswith("{", found.end()):
            spans.append((found.end(), _scanner()(text, found.end())[1]))
            found = _patterns()[1].match(text, spans[-1][1])
            if found and not found[1]:
                if found[0][-1] != "]":
                    break
                whole.extend([start, found.end()])
                return found.end()
        return 0

    return (whole[0], whole[1], spans) if members(text, skip_items) and whole else None


def escape_json(text: str) -> str:
    """Return JSON in characters that YAML reads alike. Other text stays as it is."""
    if (text.isascii() and "\x7f" not in text) or not re.match(r'\s*[\[{"]', text) or not re.search(_NOT_YAML, text):
        return text
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return text
    return re.sub(_NOT_YAML, lambda found: f"\\u{ord(found[0]):04x}", text)
