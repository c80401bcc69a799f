"""Guesses what an unknown field was meant to be: a name that is nearly the same, or a field of a level nearby."""

from collections.abc import Iterable, Iterator
from typing import Any

from krmkit.kube.key_path import KeyPath

from .convert import Node

_TYPES: dict[type, str] = {dict: "object", list: "array"}
_LONGEST_NAME = 100


def node_at(root: Node, path: KeyPath) -> Node | None:
    """Return the schema of a field, or None if the schema does not describe it."""
    node: Any = root
    for key in path:
        if isinstance(key, int):
            node = node.get("items")
        else:
            node = node.get("properties", {}).get(key, node.get("additionalProperties"))
        if not isinstance(node, dict):
            return None
    found: Node = node
    return found


def nearest(word: str, names: Iterable[str]) -> str:
    """Return the name of which a word looks like a misspelling, if there is one."""
    from difflib import get_close_matches

    by_lower = {name.lower(): name for name in names if len(name) < _LONGEST_NAME}
    word = word.lower()[:_LONGEST_NAME]
    swapped = [name for name in by_lower if len(name) > 3 and sorted(name) == sorted(word)]
    return next((by_lower[name] for name in get_close_matches(word, by_lower, 1, 0.82) + swapped), "")


def meant_field(root: Node, path: KeyPath, holder: dict[str, Any], key: str) -> str:
    """Return advice for the unknown key of the map at `path`, or nothing if there is no good guess."""
    fields = (node_at(root, path) or {}).get("properties", {})
    unused = [name for name in fields if name not in holder]
    homes = (home for home, node in _levels_near(root, path) if _takes(node, key, holder[key]))
    home, name = next(homes, None), nearest(key, unused)
    if home is not None and not name:
        # A Secret volume's `name` is its `secretName`, and not the volume's own name.
        name = next((name for name in unused if name.lower() == f"{path[-1] if path else ''}{key}".lower()), "")
    if name:
        return f"did you mean {name}?"
    if home is None:
        return ""
    place = "".join("[]" if isinstance(step, int) else f".{step}" for step in home).lstrip(".")
    return f"it belongs under {place}" if place else "it belongs at the top of the object"


def _levels_near(root: Node, path: KeyPath) -> Iterator[tuple[KeyPath, Node]]:
    """Yield the maps one and two levels away, and then those of the same name, as a pod has two securityContexts."""
    above = [path[:length] for length in reversed(range(len(path)))]
    parents = [(at, node) for at in above if "properties" in (node := node_at(root, at) or {})][:2]
    children = list(_children(path, node_at(root, path) or {}))
    yield from (*parents[:1], *children, *parents[1:])
    yield from (below for child in children for below in _children(*child))
    uncles = [uncle for parent in parents for uncle in _children(*parent)]
    cousins = [cousin for uncle in uncles for cousin in _children(*uncle)]
    yield from ((at, node) for at, node in (*uncles, *cousins) if at[-1] == path[-1] != 0)


def _children(path: KeyPath, node: Node) -> Iterator[tuple[KeyPath, Node]]:
    for key, field in node.get("properties", {}).items():
        if "properties" in field:
            yield (*path, key), field
        elif "properties" in field.get("items", {}):
            yield (*path, key, 0), field["items"]


def _takes(node: Node, key: str, value: Any) -> bool:
    """Return whether a map has this field, for a value of this shape."""
    if (field := node["properties"].get(key)) is None:
        return False
    if value is None or "type" not in field:
        return True
    return _TYPES.get(type(value)) == next((name for name in field["type"] if name in _TYPES.values()), None)
