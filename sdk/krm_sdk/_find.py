"""Follows a field path from a view."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ._field_path import Match, Segment
from ._results import KrmError
from .yaml import tree
from .yaml.errors import Key

if TYPE_CHECKING:
    from ._view import View


def follow(place: "View", segments: list[Segment], *, create: bool, becomes: str | None) -> Iterator["View"]:
    if not segments:
        yield place
        return
    root, path = place._source._root, place._path
    is_data = place._source is root and len(path) == 2 and path[0] in ("data", "stringData")
    holder = root._holder_kind() if is_data else ""
    if place._members(()) is None and place._look((), _is_filled_string):
        document = place.embedded(base64=holder == "Secret" and path[0] == "data")
        try:
            yield from _below(document, segments, create=create, becomes=becomes)
        except KrmError:
            if not (root.sensitive or root._holder_kind() == "Secret"):
                raise
            # A parser's complaint can quote the text.
            raise KrmError("expected JSON or YAML; correct it", place) from None
    # An entry of a ConfigMap or a Secret must be a string, and nothing says whether of JSON or of YAML.
    elif not holder:
        yield from _below(place, segments, create=create, becomes=becomes)


def _below(place: "View", segments: list[Segment], *, create: bool, becomes: str | None) -> Iterator["View"]:
    segment, rest = segments[0], segments[1:]
    if isinstance(segment, Match):
        keys = _matching(place, segment)
        if not keys and becomes is not None and rest == ([segment.key] if segment.key else []):
            keys = _matching(place, Match(segment.key, becomes))
        if not keys and create and all(map(_can_create, segments)) and (place.is_list() or place._is_null()):
            keys = [place._length()]
            place.append(value={segment.key: segment.value})
    else:
        keys = _named(place, segment, create)
    for key in keys:
        yield from follow(place.at(key), rest, create=create, becomes=becomes)


def _is_filled_string(node: tree.Node | None) -> bool:
    return isinstance(node, tree.Scalar) and isinstance(node.value, str) and bool(node.text)


def _can_create(segment: Segment) -> bool:
    return bool(segment.key) if isinstance(segment, Match) else segment != "*" and not segment.isdecimal()


def _named(place: "View", segment: str, create: bool) -> list[Key]:
    if place.is_list():
        indexes = range(place._length())
        is_index = segment.isascii() and segment.isdecimal() and len(segment) < 10 and str(int(segment)) == segment
        return list(indexes if segment == "*" else indexes[int(segment) :][:1] if is_index else ())
    if not (place.is_map() or place._is_null()):
        return []
    if segment == "*":
        return list(place.keys())
    return [segment] if place.has(segment) or (create and _can_create(segment)) else []


def _matching(place: "View", match: Match) -> list[Key]:
    def fits(node: tree.Node | None) -> bool:
        if not isinstance(node, tree.Scalar) or (value := node.value) is None:
            return False
        return match.value in (node.text, str(value).lower() if isinstance(value, bool) else str(value))

    items = place.each() if place.is_list() else []
    if match.key:
        return [index for index, item in enumerate(items) if item.is_map() and item._read((match.key,), fits)]
    return [index for index, item in enumerate(items) if not item.is_map() and item._read((), fits)]
