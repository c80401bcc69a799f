"""Validates data against a converted schema, and says in words what is wrong. No message quotes a value."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from krmkit.encoded import to_bytes
from krmkit.kube.key_path import KeyPath
from krmkit.sops.selector import compile_expression
from krmkit.wording import listing

from .convert import PATTERN, Node
from .formats import FORMATS
from .guesses import meant_field, nearest, node_at

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

_TYPES = {"object": "a map", "array": "a list", "string": "a string", "integer": "an integer", "number": "a number"}
_FOUND = {dict: "a map", list: "a list", str: "a string", bool: "a boolean"}
_LIMITS = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "exclusiveMinimum": "more than {}",
    "exclusiveMaximum": "less than {}",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    "minItems": "at least {} items",
    "maxItems": "at most {} items",
    "minProperties": "at least {} keys",
    "maxProperties": "at most {} keys",
}
# Beside an `enum`, values that are not newer than it, though it lacks them.
NEVER = "x-never"
_MOST_FAULTS = 100
# RE2 takes at worst the size of the pattern's program times the length of the text.
_MOST_STEPS = 10**7


class Fault(NamedTuple):
    # The name of the rule that reports it.
    rule: str
    path: KeyPath
    # The value at fault, or the key.
    value: Any
    problem: str
    advice: str
    is_key: bool = False
    # Whether a later version of the kind may allow it.
    may_be_newer: bool = False


class Schema:
    def __init__(self, root: Node, extent: Literal["exact", "dated", "partial"]) -> None:
        """An exact schema is the cluster's own. A dated one may lack newer fields, and a partial one any."""
        self.root, self.extent = root, extent

    def faults(self, data: Any) -> list[Fault]:
        faults = (fault for error in self._validator.iter_errors(data) for fault in self._explain(error))
        return [one for one in islice(faults, _MOST_FAULTS) if not (one.may_be_newer and self.extent == "partial")]

    @cached_property
    def _validator(self) -> "Validator":
        from jsonschema_rs import Draft7Validator

        formats = {name: partial(_accepts, name) for name in [*FORMATS, *_patterns(self.root)]}
        checks: dict[str, Callable[[str], bool]] = dict(formats)
        return Draft7Validator(self.root, formats=checks, validate_formats=True, offline=True, mask="it")

    def _explain(self, error: "ValidationError") -> Iterator[Fault]:
        path, keyword = tuple(error.instance_path), error.kind.name
        value: Any = error.instance
        details: Any = error.kind.as_dict()
        node = node_at(self.root, path) or {}
        if keyword == "additionalProperties":
            yield from (self._unknown(path, value, key) for key in details["unexpected"])
        elif keyword == "required":
            yield _missing(path, details["property"], value)
        elif keyword == "propertyNames":
            key = details["error"].instance
            yield _malformed((*path, key), key, node["propertyNames"]["format"])._replace(is_key=True)
        elif value is None:
            # The server takes null for a field that is not set.
            if keyword == "type" and path[-1] in (node_at(self.root, path[:-1]) or {}).get("required", ()):
                yield _missing(path[:-1], str(path[-1]), None)
        elif keyword == "type":
            yield _wrong_type(path, value, node["type"])
        elif keyword == "format":
            yield _malformed(path, value, node["format"])
        elif keyword == "enum":
            yield from self._not_listed(path, value, node)
        else:
            problem = f"expected {_LIMITS[keyword].format(node[keyword])}"
            yield Fault("invalid-value", path, value, problem, "correct it")

    def _unknown(self, path: KeyPath, holder: dict[str, Any], key: str) -> Fault:
        guess = meant_field(self.root, path, holder, key)
        may_be_newer = self.extent != "exact" and not guess
        problem = f"there is no field {key} here"
        return Fault("unknown-field", (*path, key), key, problem, guess or "remove it", True, may_be_newer)

    def _not_listed(self, path: KeyPath, value: Any, node: Node) -> Iterator[Fault]:
        is_dated = self.extent != "exact"
        # Kubernetes' own kinds take an empty text for the default, and another type is reported as that.
        if (is_dated and value == "") or (node.get("type") == ["string"] and not isinstance(value, str)):
            return
        allowed = list(map(str, node["enum"]))
        is_dated = is_dated and value not in node.get(NEVER, ())
        guess = "" if value in node.get(NEVER, ()) else nearest(str(value), allowed)
        advice = f"did you mean {guess}?" if guess else "correct it"
        problem = f"expected one of {listing(allowed, 10)}"
        yield Fault("invalid-value", path, value, problem, advice, may_be_newer=is_dated and not guess)


def _missing(path: KeyPath, key: str, holder: Any) -> Fault:
    return Fault("missing-field", path, holder, f"the required field {key} is missing", "add it")


def _wrong_type(path: KeyPath, value: Any, types: list[str]) -> Fault:
    wanted = " or ".join(_TYPES.get(name, "true or false") for name in types)
    advice = "correct it, or its indentation"
    if "string" in types and not isinstance(value, dict | list):
        advice = "put it in quotes"
    elif isinstance(value, str) and {"object", "array"}.isdisjoint(types):
        advice = f"write {wanted}, without quotes"
    return Fault("wrong-type", path, value, f"expected {wanted}, found {_FOUND.get(type(value), 'a number')}", advice)


def _malformed(path: KeyPath, text: str, name: str) -> Fault:
    if format := FORMATS.get(name):
        rule = "invalid-name" if format.is_name else "invalid-value"
        return Fault(rule, path, text, f"this is not a valid {format.noun}", format.advice)
    advice = f"make it match {name.removeprefix(PATTERN)}" if len(name) < 200 else "correct it"
    return Fault("invalid-value", path, text, "this does not match the pattern in its schema", advice)


def _patterns(node: Node) -> Iterator[str]:
    if node.get("format", "").startswith(PATTERN):
        yield node["format"]
    for below in (*node.get("properties", {}).values(), node.get("items"), node.get("additionalProperties")):
        if below:
            yield from _patterns(below)


def _accepts(name: str, text: str) -> bool:
    if name in FORMATS:
        return bool(FORMATS[name].accepts(text))
    expression = compile_expression(name.removeprefix(PATTERN))
    if expression is None or expression.programsize * len(text) > _MOST_STEPS:
        return True
    return expression.search(to_bytes(text)) is not None
