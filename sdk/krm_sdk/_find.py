"""Follows a field path from a view."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol, Self, TypeVar

from ._field_path import Match, Segment
from ._results import KrmError, Located
from .yaml import tree
from .yaml.errors import Key, Path

T = TypeVar("T")
V = TypeVar("V", bound="_View")


class _View(Located, Protocol):
    """What following a path needs of a `View`."""

    _source: Any
    _path: Path

    def at(self, *path: Key) -> Self: ...
    def embedded(self, *, base64: bool) -> Self: ...
    def append(self, *, value: Any) -> bool: ...
    def _members(self, path: Path) -> dict[str, Any] | range | None: ...
    def _is_null(self) -> bool: ...
    def _read(self, path: Path, convert: Callable[[tree.Node | None], T]) -> T: ...
    def _look(self, path: Path, convert: Callable[[tree.Node | None], T]) -> T: ...


def follow(place: V, segments: list[Segment], *, create: bool, becomes: str | None) -> Iterator[V]:
    if not segments:
        yield place
        return
    path = place._path
    holder = place._source._holder_kind() if len(path) == 2 and path[0] in ("data", "stringData") else ""
    if place._members(()) is None and place._look((), _is_filled_string):
        document = place.embedded(base64=holder == "Secret" and path[0] == "data")
        try:
            yield from _below(document, segments, create=create, becomes=becomes)
        except KrmError:
            if not place._source._is_secret():
                raise
            # A parser's complaint can quote the text.
            raise KrmError("expected JSON or YAML; correct it", place) from None
    # An entry of a ConfigMap or a Secret must be a string, and nothing says whether of JSON or of YAML.
    elif not holder:
        yield from _below(place, segments, create=create, becomes=becomes)


def _below(place: V, segments: list[Segment], *, create: bool, becomes: str | None) -> Iterator[V]:
    segment, rest = segments[0], segments[1:]
    if isinstance(segment, Match):
        keys = _matching(place, segment)
        if not keys and becomes is not None and rest == ([segment.key] if segment.key else []):
            keys = _matching(place, Match(segment.key, becomes))
        can_grow = isinstance(place._members(()), range) or place._is_null()
        if not keys and create and can_grow and all(map(_can_create, segments)):
            keys = [len(_indexes(place))]
            place.append(value={segment.key: segment.value})
    else:
        keys = _named(place, segment, create)
    for key in keys:
        yield from follow(place.at(key), rest, create=create, becomes=becomes)


def _is_filled_string(node: tree.Node | None) -> bool:
    return isinstance(node, tree.Scalar) and isinstance(node.value, str) and bool(node.text)


def _can_create(segment: Segment) -> bool:
    return bool(segment.key) if isinstance(segment, Match) else segment != "*" and not segment.isdecimal()


def _indexes(place: _View) -> range:
    return members if isinstance(members := place._members(()), range) else range(0)


def _named(place: _View, segment: str, create: bool) -> list[Key]:
    members = place._members(())
    if segment == "*":
        return list(members or ())
    if isinstance(members, range):
        is_index = segment.isascii() and segment.isdecimal() and len(segment) < 10 and str(int(segment)) == segment
        return list(members[int(segment) :][:1] if is_index else ())
    can_create = create and _can_create(segment) and (members is not None or place._is_null())
    return [segment] if segment in (members or ()) or can_create else []


def _matching(place: _View, match: Match) -> list[Key]:
    def fits(node: tree.Node | None) -> bool:
        if not isinstance(node, tree.Scalar) or (value := node.value) is None:
            return False
        return match.value in (node.text, str(value).lower() if isinstance(value, bool) else str(value))

    below = (match.key,) if match.key else ()
    candidates = (index for index in _indexes(place) if isinstance(place._members((index,)), dict) == bool(below))
    return [index for index in candidates if place._read((index, *below), fits)]
