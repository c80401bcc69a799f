"""Reads the literal parts of a Jinja or Go template as YAML, line for line. No template is run."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from .addresses import TEMPLATED

# A comment, a Jinja statement, and a Go action or Jinja expression. makejinja's projects often put `#` for the braces.
_TAG = re.compile(
    r"(?s)\{#(?:(?!\{#).)*?#\}|\{\{-? ?/\*(?:(?!/\*).)*?\*/ ?-?\}\}"
    r"|[{#]%[-+]?(?P<statement>(?:(?![{#]%).)*?)[-+]?%[}#]|(?:\{\{|#\{)-?(?P<action>(?:(?![{#]\{).)*?)-?\}[}#]"
)
_OPENS = re.compile(r"(if|for|range|with|define|block|macro|call|filter|raw|autoescape)\b|set [^=]*$")
_CLOSES = re.compile(r"end(if|for|with|block|macro|call|filter|raw|autoescape|set)?\b(?!\S)")
_PRINTS_NOTHING = re.compile(r"(else|elif|set|import|from|do)\s|else$|\$\w+\s*:?=")
_DATA = re.compile(r"\$?((?:\.\w+)+)\s*(?:\|\s*(quote|toJson))?")
_KEY = re.compile(r"""([\w./"'-]+):(?: |$)""")
# Stands before a line that a condition or a loop governs.
_GOVERNED = "\0"


def literal_yaml(text: str, data: Mapping[str, Any] = {}) -> str:
    """Return the template with `TEMPLATED` for each value that is not certain. `data` is a Go template's dot.

    The result is no valid YAML if the template may add keys of any name.
    """
    lines, seen, head = [], set[tuple[int, str]](), (-1, False)
    for line in "".join(_without_tags(text.replace("\r\n", "\n"), data)).split("\n"):
        is_governed, line = _GOVERNED in line, line.replace(_GOVERNED, "")
        code = line.strip()
        indent, is_entry = len(line) - len(line.lstrip()), code.startswith("- ")
        is_below_head = head[0] >= 0 and (indent > head[0] or (indent == head[0] and is_entry and head[1]))
        if not code or code.startswith("#") or (is_governed and is_below_head):
            lines.append("")
            continue
        seen = set() if code == "---" else {one for one in seen if one[0] <= indent}
        key = found[1] if (found := _KEY.match(code)) else ""
        head = (indent, bool(key)) if is_governed and code != "---" else (-1, False)
        if not is_governed or code == "---" or (indent == 0 and key in ("apiVersion", "kind")):
            lines.append(line)
        elif key:
            # Each branch of a condition may give the same key.
            lines.append("" if (indent, key) in seen else f"{line[:indent]}{key}: {TEMPLATED}")
            seen.add((indent, key))
        else:
            lines.append(f"{line[:indent]}{'- ' * is_entry}{TEMPLATED}")
    return "\n".join(lines)


def _without_tags(text: str, data: Mapping[str, Any]) -> Iterator[str]:
    """Yield the template's text in parts. A governed part is marked if it starts its line, and replaced if not."""
    depth, position, has_start = 0, 0, False

    def written(part: str) -> Iterator[str]:
        nonlocal has_start
        for number, piece in enumerate(part.split("\n")):
            has_start = has_start and not number
            yield "\n" * bool(number)
            yield piece if not (depth and piece.strip()) else TEMPLATED if has_start else _GOVERNED + piece
            has_start = has_start or bool(piece.strip())

    for tag in _TAG.finditer(text):
        yield from written(text[position : tag.start()])
        position, code = tag.end(), (tag["statement"] or tag["action"] or "").strip()
        if _OPENS.match(code):
            depth += 1
        elif _CLOSES.match(code):
            depth = max(depth - 1, 0)
        elif code and not _PRINTS_NOTHING.match(code):
            yield from written(TEMPLATED if depth else _value_of(code, data))
        yield from written("\n" * tag[0].count("\n"))
    yield from written(text[position:])


def _value_of(code: str, data: Mapping[str, Any]) -> str:
    """Return what an action prints, if it only names a plain value of the data."""
    if not (found := _DATA.fullmatch(code)):
        return TEMPLATED
    value: Any = data
    for key in found[1].split(".")[1:]:
        value = value.get(key) if isinstance(value, Mapping) else None
    parts = value if isinstance(value, list) and found[2] == "toJson" else [value]
    if not all(type(part) in (str, int) and re.fullmatch(r"[\w.:/,-]+", str(part)) for part in parts):
        return TEMPLATED
    return msgspec.json.encode(value if found[2] == "toJson" else str(value)).decode() if found[2] else str(value)
