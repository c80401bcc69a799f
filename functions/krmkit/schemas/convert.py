"""Turns an OpenAPI or JSON schema into the plain JSON Schema that is validated.

The result has no reference and no choice between schemas. So it can fetch nothing, and each value is judged once.
"""

from collections.abc import Mapping
from typing import Any

from krmkit.model.gap import GapError

Node = dict[str, Any]

# Starts the format that stands for a pattern, which RE2 then matches as the API server does.
PATTERN = "pattern:"
_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_SIZES = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_KEEPS_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
_MOST_NODES = 100_000
_MOST_LEVELS = 40


class Converter:
    """Converts the schemas of one document. A keyword that is malformed, or is not known, constrains nothing."""

    def __init__(self, document: Any, *, closes_objects: bool, is_ours: bool = False) -> None:
        """With `closes_objects`, an object takes only the fields that it lists. Only our own schemas keep formats."""
        self._document, self._closes_objects, self._is_ours = document, closes_objects, is_ours
        self._nodes = 0
        self._followed: list[str] = []
        # Whether it refers to a URL, another file or nothing.
        self.is_incomplete = False

    def convert(self, node: Any, level: int = 0, keeps_unknown: bool = False) -> Node:
        self._nodes += 1
        if self._nodes > _MOST_NODES:
            raise GapError(f"its schema has more than {_MOST_NODES} parts")
        if not isinstance(node, dict) or level > _MOST_LEVELS:
            return {}
        if isinstance(parts := node.get("allOf"), list) and len(parts) == 1 and "type" not in node:
            return self.convert(parts[0], level + 1)
        if isinstance(reference := node.get("$ref"), str):
            return self._follow(reference, level + 1)
        keeps_unknown = keeps_unknown or node.get(_KEEPS_UNKNOWN) is True
        result = _constraints(node) | self._fields(node, level, keeps_unknown)
        if "items" in node:
            result["items"] = self.convert(node["items"], level + 1, keeps_unknown)
        if self._is_ours:
            result |= {key: node[key] for key in ("format", "propertyNames") if key in node}
        return result

    def _fields(self, node: Node, level: int, keeps_unknown: bool) -> Node:
        result: Node = {}
        listed, others = _map(node.get("properties")), node.get("additionalProperties")
        if listed:
            if node.get("x-kubernetes-embedded-resource"):
                listed = {**listed, "apiVersion": {}, "kind": {}, "metadata": {}}
            result["properties"] = {key: self.convert(field, level + 1) for key, field in listed.items()}
        if "patternProperties" not in node:
            if isinstance(others, dict):
                result["additionalProperties"] = self.convert(others, level + 1)
            elif listed and not keeps_unknown and (others is False or (others is None and self._closes_objects)):
                result["additionalProperties"] = False
        names = (name for name in _list(node.get("required")) if isinstance(name, str))
        if required := [name for name in dict.fromkeys(names) if _must_be_given(_map(listed.get(name)))]:
            result["required"] = required
        return result

    def _follow(self, reference: str, level: int) -> Node:
        """Return the schema that a reference leads to. Inside itself, a schema constrains nothing."""
        if reference in self._followed:
            return {}
        found = self._document if reference == "#" or reference.startswith("#/") else None
        for key in reference.split("/")[1:]:
            found = _map(found).get(key.replace("~1", "/").replace("~0", "~"))
        self.is_incomplete |= found is None
        self._followed.append(reference)
        result = self.convert(found, level)
        self._followed.pop()
        return result


def _constraints(node: Node) -> Node:
    result = {key: node[key] for key in _SIZES if type(node.get(key)) is int and 0 <= node[key] < 2**63}
    for key, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if type(node.get(key)) in (int, float) and abs(node[key]) <= 2**63:
            result[exclusive if node.get(exclusive) is True else key] = node[key]
    if types := _types(node):
        result["type"] = types
    if (values := _list(node.get("enum"))) and all(type(value) in (str, int, bool) for value in values):
        result["enum"] = values
    if isinstance(node.get("pattern"), str):
        result["format"] = PATTERN + node["pattern"]
    return result


def _types(node: Node) -> list[str]:
    """Return the types that a schema allows, or none if it allows all."""
    if node.get("x-kubernetes-int-or-string") or node.get("format") == "int-or-string":
        # With a pattern it is a quantity, of which an operator's webhook may turn 0.5 into 500m.
        return ["string", "number" if "pattern" in node else "integer"]
    choices = [node] if "type" in node else _list(node.get("oneOf")) or _list(node.get("anyOf"))
    stated = [_map(choice).get("type") for choice in choices]
    names = [name for one in stated for name in _list(one) or [one] if name != "null"]
    return list(dict.fromkeys(names)) if all(name in _TYPES for name in names) else []


def _must_be_given(field: Mapping[str, Any]) -> bool:
    return "default" not in field and not field.get("nullable") and "null" not in _list(field.get("type"))


def _map(value: Any) -> Node:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
