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
    segment, rest = segments[0], segments[1:]
    root, path = place._source._root, place._path
    is_data = place._source is root and len(path) == 2 and path[0] in ("data", "stringData")
    holder = root._holder_kind() if is_data else ""
    if place._look((), _is_filled_string):
        place = place.embedded(base64=holder == "Secret" and path[0] == "data")
        if root.sensitive or root._holder_kind() == "Secret":
            _require_readable(place)
    elif holder:
        # It must be a string, and nothing says whether of JSON or of YAML.
        return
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


def _require_readable(document: "View") -> None:
    try:
        document.get()
    except KrmError:
        # A parser's complaint can quote the text.
        raise KrmError("expected JSON or YAML; correct it", document) from None


def _can_create(segment: Segment) -> bool:
    return bool(segment.key) if isinstance(segment, Match) else segment != "*" and not segment.isdecimal()


def _named(place: "View", segment: str, create: bool) -> list[Key]:
    if place.is_list():
        return [index for index in range(place._length()) if segment in ("*", str(index))]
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
