"""Decodes plain data into a type, with every problem tied to its field."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, reduce
from operator import getitem
from typing import Any, TypeVar

import msgspec

from ._results import KrmError, Location, Result
from .yaml.errors import Path

T = TypeVar("T")

_MOST_PROBLEMS = 20
_TYPE_NAMES = {
    "str": "a string",
    "int": "an integer",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a map",
}


def convert(
    data: Any,
    into: type[T],
    place: Callable[[Path], Location],
    *,
    strict: bool = True,
    booleans: Callable[[], dict[Path, bool]] | None = None,
) -> T:
    """Decode `data`, and report every faulty field. msgspec stops at the first, so each is removed in turn.

    `booleans` gives the strings, such as a plain `yes`, that count as booleans where the type wants one.
    """
    problems: list[Result] = []
    removed: set[Path] = set()
    while len(problems) < _MOST_PROBLEMS:
        try:
            value = msgspec.convert(data, into, strict=strict)
        except msgspec.ValidationError as error:
            if booleans and "bool" in str(error):
                data, booleans = _with_booleans(data, into, booleans()), None
                continue
            message, path = _explain(str(error), into)
            # A field with no value counts as absent.
            if message.endswith("found null") and _remove(data, path):
                continue
            if path not in removed:
                problems.append(Result("error", message, place(path)))
            while path and not _remove(data, path):
                path = path[:-1]
            if not path:
                break
            removed.add(path)
            continue
        if not problems:
            return value
        break
    raise KrmError.from_results(problems)


def _with_booleans(data: Any, into: Any, booleans: dict[Path, bool]) -> Any:
    top = [data]
    for path, value in booleans.items():
        kinds = set(map(type, types_at(into, path)))
        if msgspec.inspect.BoolType in kinds and msgspec.inspect.StrType not in kinds:
            *above, key = (0, *path)
            with suppress(LookupError):
                reduce(getitem, above, top)[key] = value  # type: ignore[index]
    return top[0]


def _explain(error: str, into: Any) -> tuple[str, Path]:
    message, _, where = error.partition(" - at `")
    steps = re.findall(r"\.([^.\[`]+)|\[(\d+|\.\.\.)\]", where.rpartition("$")[2])
    path: Path = tuple(key or (int(index) if index.isdigit() else "*") for key, index in steps)
    if found := re.fullmatch(r"(?s)Object contains unknown field `(.*)`", message):
        return "unknown field; " + _suggest(found[1], _fields_at(into, path)), (*path, found[1])
    if found := re.fullmatch(r"Object missing required field `(.*)`", message):
        return "this field is required", (*path, found[1])
    if found := re.fullmatch(r"Expected `([^`]*)`, got `([^`]*)`", message):
        wanted = [_TYPE_NAMES.get(name, name) for name in found[1].split(" | ") if name != "null"]
        hint = "; put it in quotes" if wanted == ["a string"] and found[2] in ("int", "float", "bool") else ""
        got = "a boolean" if found[2] == "bool" else _TYPE_NAMES.get(found[2], found[2])
        return f"expected {' or '.join(wanted)}, found {got}{hint}", path
    if message.startswith("Invalid enum value"):
        choices = [str(value) for kind in types_at(into, path) for value in getattr(kind, "values", ())]
        if choices:
            return f"expected one of {', '.join(choices)}", path
    return message[0].lower() + message[1:], path


def _suggest(name: str, known: list[str]) -> str:
    from difflib import get_close_matches

    by_case = {field.lower(): field for field in known}
    if close := get_close_matches(name.lower(), by_case, n=1):
        return f"did you mean {by_case[close[0]]}?"
    return f"the fields here are {', '.join(known)}" if known else "remove it"


@lru_cache
def _type_info(into: Any) -> Any:
    return msgspec.inspect.type_info(into)


def types_at(into: Any, path: Path) -> list[Any]:
    kinds = _members(_type_info(into))
    for key in path:
        below = [getattr(kind, name) for kind in kinds for name in ("item_type", "value_type") if hasattr(kind, name)]
        below += [field.type for kind in kinds for field in getattr(kind, "fields", ()) if field.encode_name == key]
        kinds = [member for kind in below for member in _members(kind)]
    return kinds


def _members(kind: Any) -> list[Any]:
    if isinstance(kind, msgspec.inspect.Metadata):
        return _members(kind.type)
    if isinstance(kind, msgspec.inspect.UnionType):
        return [member for option in kind.types for member in _members(option)]
    return [kind]


def _fields_at(into: Any, path: Path) -> list[str]:
    return [field.encode_name for kind in types_at(into, path) for field in getattr(kind, "fields", ())]


def _remove(data: Any, path: Path) -> bool:
    try:
        for key in path[:-1]:
            data = data[key]
        if not path or not isinstance(data, dict) or path[-1] == "*":
            return False
        del data[path[-1]]
    except (LookupError, TypeError):
        return False
    return True
