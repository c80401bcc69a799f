"""Cuts a document at its top-level keys, so that reading `metadata` never parses `spec`.

The text suggests the cuts and the C parser confirms them: it checks the sections with `---` between them,
which is an error inside a quoted string or a flow collection.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from .emit import Style
from .errors import MAX_DEPTH
from .json_text import members
from .lines import before_comments, has_unusual_breaks, indentation, newline_of
from .parser import is_well_formed
from .pieces import Split

_KEY = r"([A-Za-z_][\w./-]*):(?=[ \r\n])"
_FIRST_KEY = re.compile(rf"(?:[ \t]*+(?:#.*+|\r?)\n)*+( *+){_KEY}")
# A pattern finds these in indented text several times as fast as `in`.
_TEMPLATE_START, _NESTED_DASHES = re.compile("{{"), re.compile("- - - -")
_AS_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in b"[]{}")
_SHALLOW = 20
# The scanner is quadratic in the depth of brackets, which quotes can hide from a count.
_MANY_BRACKETS = 5000
_DEEP_INDENT = " " * 96
_BATCH = 32
_BATCH_CHARACTERS = 2**17

# The keys' column, and the sections.
Outline = tuple[int, Split]
_Suggestion = tuple[int, dict[str, int], list[str]]


@cache
def _outer_lines(indent: int) -> re.Pattern[str]:
    """Return a pattern for each line outside a top-level value, which captures the line's key if it is simple."""
    margin = " " * indent
    return re.compile(rf"\n(?!{margin} )(?:{margin}{_KEY}| *+(?![#\r\n]|-[ \r\n]|\Z))")


def outline(text: str) -> Outline | None:
    """Return the document's sections, or None if the text needs a full parse."""
    cut = _suggest(text)
    return _outline(text, cut) if cut and _is_ordinary(text) and _confirm(cut[2]) else None


def _outline(text: str, cut: _Suggestion) -> Outline:
    return cut[0], Split(cut[1], cut[2], text)  # type: ignore[arg-type]


def outline_json(text: str) -> Outline | None:
    """Return the sections of a JSON object, which Python's own scanner checks."""
    found = members(text)
    if found is None or has_unusual_breaks(text) or _is_deep_json(text):
        return None
    keys, end = found
    cuts = []
    for start in keys.values():
        line = text.rfind("\n", max(start - 80, 0), start) + 1
        cuts.append(line if line and not text[line:start].strip() else start)
    parts = [text[start:stop] for start, stop in pairwise([*cuts, end])]
    numbers = dict(zip(keys, range(len(keys)), strict=True))
    style = Style(newline_of(text), json=True)
    return indentation(text[: cuts[0]]), Split(numbers, parts, text, text[: cuts[0]], text[end:], "{}", style)  # type: ignore[arg-type]


def outline_many(texts: list[str]) -> Iterator[Outline | None]:
    """Yield each text's sections, confirmed in batches for speed. None means that the text must be tried alone."""
    for start in range(0, len(texts), _BATCH):
        batch = texts[start : start + _BATCH]
        is_quick = sum(map(len, batch)) <= _BATCH_CHARACTERS and _is_ordinary("".join(batch))
        cuts = list(map(_suggest, batch)) if is_quick else []
        sections = [section for cut in cuts if cut for section in cut[2]]
        if sections and _confirm(sections):
            yield from (cut and _outline(text, cut) for text, cut in zip(batch, cuts, strict=True))
        else:
            yield from [None] * len(batch)


def _suggest(text: str) -> _Suggestion | None:
    opening = _FIRST_KEY.match(text)
    if opening is None or not text.endswith("\n"):
        return None
    indent = len(opening[1])
    keys = {opening[2]: 0}
    sections = []
    start = 0
    first_comment = text.find("#")
    for found in _outer_lines(indent).finditer(text, opening.end()):
        key = found[1]
        if key is None or key in keys:
            return None
        end = found.start() + 1
        if 0 <= first_comment < end:
            end = before_comments(text, start, end, indent)
        sections.append(text[start:end])
        keys[key], start = len(sections), end
    sections.append(text[start:])
    return indent, keys, sections


def _confirm(sections: list[str]) -> bool:
    # An alias or a template passes a syntax check. `@` fails it where a node starts, and is text elsewhere.
    probe = "---\n".join(sections).replace("*", "@")
    return is_well_formed(_TEMPLATE_START.sub("@{", probe))


def _is_deep_json(text: str) -> bool:
    """Return whether a small text nests past the limit. A large one is refused where it is read."""
    return len(text) < _BATCH_CHARACTERS and text.count("[") + text.count("{") > MAX_DEPTH and _has_deep_brackets(text)


def _is_ordinary(text: str) -> bool:
    """Return whether the text is shallow and has the usual line breaks. A syntax check notices neither."""
    return not (
        has_unusual_breaks(text) or _DEEP_INDENT in text or _NESTED_DASHES.search(text) or _has_deep_brackets(text)
    )


def _has_deep_brackets(text: str) -> bool:
    brackets = text.encode(errors="replace").translate(_AS_SQUARE, _NOT_BRACKETS)
    if len(brackets) <= _SHALLOW:
        return False
    if brackets.count(b"[") > _MANY_BRACKETS:
        return True
    for _ in range(_SHALLOW):
        brackets = brackets.replace(b"[]", b"")
    return brackets.count(b"[") > _SHALLOW
