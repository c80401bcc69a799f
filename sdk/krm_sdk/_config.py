"""A function's typed settings, from its own kind of object or from a ConfigMap."""

import re
from typing import Any, TypeVar, dataclass_transform

import msgspec

from . import _typed
from ._object import KubeObject
from ._results import KrmError, Location, Result
from ._view import View

T = TypeVar("T")

_ENVELOPE = ("apiVersion", "kind", "metadata", "spec")


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, rename="camel"):
    """Base for settings: `snake_case` fields are read as `camelCase`, and an unknown field is an error.

    Give defaults as on a dataclass. Raise `ValueError` in `__post_init__` to refuse a combination.
    """


def load_config(config: View | None, into: type[T]) -> T:
    """Decode an object's `spec`, or a ConfigMap's `data`. With no config, every field takes its default.

    A ConfigMap holds only strings: there a list is separated by commas or lines, and anything deeper is YAML.
    """
    if config is None:
        return _typed.convert({}, into, lambda path: Location(field=".".join(map(str, ["functionConfig", *path]))))
    if isinstance(config, KubeObject) and config.is_kind("ConfigMap", group=""):
        return _from_config_map(config.at("data"), into)
    keys = config.keys()
    problems = [
        Result("error", "unknown field; settings go under spec", config.at(key).location)
        for key in keys
        if key not in _ENVELOPE
    ]
    try:
        settings = config.decode(into, "spec")
    except KrmError as error:
        raise KrmError.from_results(problems + error.results) from None
    if problems:
        raise KrmError.from_results(problems)
    return settings


def _from_config_map(data: View, into: type[T]) -> T:
    # `version: 1.10` is meant as the string that it spells.
    texts = {leaf.path[0]: leaf.text for leaf in data.leaves() if len(leaf.path) == 1 and leaf.value is not None}
    values = data.get_map()
    for key in values.keys() & texts.keys():
        kinds = _typed.types_at(into, (key,))
        values[key] = text = texts[key]
        is_list = any(isinstance(kind, msgspec.inspect.CollectionType) for kind in kinds)
        is_map = any(hasattr(kind, "fields") or hasattr(kind, "value_type") for kind in kinds)
        if (is_list and text.lstrip().startswith(("[", "- "))) or (is_map and re.search(r"^\s*\{|:\s", text)):
            values[key] = data.embedded(key).get()
        elif is_list:
            values[key] = [part.strip() for part in re.split(r"[,\n]", text) if part.strip()]
    return _typed.convert(
        values, into, lambda path: data.at(*path[:1]).location, strict=False, booleans=data._old_booleans
    )


def config_schema(settings: type) -> dict[str, Any]:
    """The JSON Schema of a config's `spec`, with no references, as OpenAPI wants it."""
    (schema,), definitions = msgspec.json.schema_components([settings], ref_template="{name}")

    def inlined(value: Any, within: tuple[str, ...]) -> Any:
        if isinstance(value, list):
            return [inlined(each, within) for each in value]
        if not isinstance(value, dict):
            return value
        if not isinstance(name := value.get("$ref"), str):
            return {key: inlined(each, within) for key, each in value.items()}
        rest = {key: each for key, each in value.items() if key != "$ref"}
        return inlined(({"type": "object"} if name in within else definitions[name]) | rest, (*within, name))

    result: dict[str, Any] = inlined(schema, ())
    return result
