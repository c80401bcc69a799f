r"""Field paths as kustomize's replacements write them.

spec.containers.[name=app].args.0    metadata.annotations.[example.com/x]    data.config\.json.subnets.*
"""

import re

import msgspec

from ._results import KrmError, Place
from .yaml.errors import MAX_DEPTH

_SEGMENT = r"\[((?:[^\]]|\](?!\.|\Z))+)\](?=\.|\Z)|((?:\\\.|[^.\[\]])+)"


class Match(msgspec.Struct, frozen=True):
    """The items of a list whose `key` is `value`; with no key, those that are `value`."""

    key: str
    value: str


# A string is a key, an index or `*`: what it meets decides.
Segment = str | Match


class FieldPath:
    """A path for `View.find`, read once. If the text is no path, the error points `at` its source."""

    def __init__(self, text: str, at: Place = None) -> None:
        self._segments = _parse(text, at)


def _parse(text: str, at: Place) -> list[Segment]:
    segments: list[Segment] = []
    position = int(text.startswith("."))
    while found := re.compile(_SEGMENT).match(text, position):
        name = (found[1] or found[2]).replace("\\.", ".")
        key, equals, value = name.partition("=")
        segments.append(Match(key, value) if found[1] and equals else name)
        position = found.end()
        if len(segments) > MAX_DEPTH:
            raise KrmError(f"this path is deeper than the limit of {MAX_DEPTH} levels", at)
        if position == len(text):
            return segments
        if text[position] != ".":
            break
        position += 1
    fix = r"write it as in kustomize, such as spec.containers.[name=app].args.0 or data.config\.json.subnet"
    raise KrmError(f"cannot read this path at character {position + 1}; {fix}", at)
