"""Adds a string to a section of simple maps, such as most `metadata`, without building its tree.

The section has passed the syntax check, and each of its lines shows all that it holds, so the margins give its shape.
"""

import re
from functools import lru_cache

from .emit import Style, block_lines
from .errors import Path

_ENTRY = r"""(( *)([A-Za-z_][\w./-]*):(| [\w/].*| '[^'\n]*'| "[^"\\\n]*"| \|-?(?:\n\2 +[^ \n].*)+)\n)|.+|\n"""


def add_string(text: str, path: Path, value: str) -> str | None:
    """Return the text with a new field, as the editor would write it.

    None if the field exists or the text is not simple.
    """
    entries = re.findall(_ENTRY, text)
    if "\r" in text or not all(entry[0] for entry in entries):
        return None
    start, stop = 0, len(entries)
    for depth, key in enumerate(path):
        margin = entries[start][1]
        level = [index for index in range(start, stop) if entries[index][1] == margin]
        keys = [entries[index][2] for index in level]
        if type(key) is not str or len(set(keys)) < len(keys):
            return None
        if key not in keys:
            if not depth or any(type(below) is not str for below in path):
                return None
            end = sum(len(entry[0]) for entry in entries[:stop])
            return text[:end] + _lines(path[depth:], value, len(margin)) + text[end:]
        place = keys.index(key)
        start, stop = level[place] + 1, level[place + 1] if place + 1 < len(level) else stop
        if start == stop:
            return None
    return None


@lru_cache
def _lines(path: Path, value: str, column: int) -> str:
    nested: object = value
    for key in reversed(path[1:]):
        nested = {key: nested}
    return "\n".join([*block_lines({str(path[0]): nested}, column, Style()), ""])
