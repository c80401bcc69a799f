"""Reads simple facts from YAML text without parsing it."""

import re
from functools import lru_cache

from .scalars import can_be_plain

_WORD_ENTRY = re.compile(r" *\w+: ([A-Za-z][\w./-]*)\r?\n")
_JSON_WORD_ENTRY = r'(?:\{\s)?\s*"\w+": ?"([\w./-]+)",?\s*(?:\}\n)?'
_SPELLING_ESCAPE = re.compile(r"\\[xuU/\r\n]")
_WINDOW = 256


@lru_cache
def word_of(entry: str) -> str | None:
    """Return the value of an entry such as `kind: Pod`. None if it is not that simple."""
    if found := _WORD_ENTRY.fullmatch(entry):
        return found[1] if can_be_plain(found[1], flow=False) else None
    found = re.fullmatch(_JSON_WORD_ENTRY, entry) if '"' in entry else None
    return found[1] if found else None


def has_spelling_escape(text: str) -> bool:
    """Return whether an escape could spell a word. It leaps between backslashes, as `find` beats a pattern."""
    position = text.find("\\")
    while position >= 0:
        if _SPELLING_ESCAPE.search(text, position, position + _WINDOW + 1):
            return True
        position = text.find("\\", position + _WINDOW)
    return False
