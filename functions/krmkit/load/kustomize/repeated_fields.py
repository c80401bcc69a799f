"""Reads a kustomization that repeats a top field as kustomize does, which takes the last and says nothing."""

import re

from krm_sdk import Location

# A field at the margin, with the lines of its value.
_FIELD = re.compile(rb"(?m)^(\w+):(?=\s).*\n(?:(?!---|\.\.\.)(?:[ \t#-].*|\r?)\n)*+")


def without_repeated_fields(content: bytes, file: str) -> tuple[bytes, list[Location]]:
    """Return the text with blank lines for each field that a later one replaces, and the places of those fields."""
    fields = list(_FIELD.finditer(content + b"\n"))
    if any(re.search(rb"(?m)^---", content[field.end() :]) for field in fields[:1]):
        return content, []
    last = {field[1]: field for field in fields}
    pieces, places, position, line = [], [], 0, 1
    for field in (one for one in fields if one is not last[one[1]]):
        pieces += [content[position : field.start()], b"\n" * field[0].count(b"\n")]
        line += pieces[-2].count(b"\n")
        places.append(Location(file=file, line=line, field=(name := field[1].decode()), paths=((name,),)))
        position, line = field.end(), line + len(pieces[-1])
    return b"".join(pieces) + content[position:], places
