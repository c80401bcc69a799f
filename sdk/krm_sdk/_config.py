"""A function's typed settings, from its own kind of object or from a ConfigMap."""

import re
from collections.abc import Callable
from typing import Any, TypeVar, dataclass_transform

import msgspec

from . import _typed
from ._object import KubeObject
from ._results import KrmError, Location, Result
from ._view import View

T = TypeVar("T")

_ENVELOPE = ("apiVersion", "kind", "metadata")
_KIND = "__config_kind__"


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, rename="camel"):
    """Base for settings: `snake_case` fields are read as `camelCase`, and an unknown field is an error.

    Give defaults as on a dataclass. Raise `ValueError` in `__post_init__` to refuse a combination.
    """


class _Kind(msgspec.Struct, frozen=True):
    kind: str | None = None
    group: str | None = None
    top_level: bool = False
    data_field: str | None = None


def config_kind(
    kind: str, *, group: str | None = None, top_level: bool = False, data_field: str | None = None
) -> Callable[[type[T]], type[T]]:
    """Return a decorator for a class of settings whose config must be of this kind, or a ConfigMap.

    With `top_level`, the settings stand beside `metadata` and not under `spec`. With `data_field`, all of a ConfigMap's
    `data` goes into that one field, named as in YAML.
    """

    def decorate(settings: type[T]) -> type[T]:
        setattr(settings, _KIND, _Kind(kind, group, top_level, data_field))
        return settings

    return decorate


def load_config(config: View | None, into: type[T]) -> T:
    """Decode an object's `spec`, or a ConfigMap's `data`. With no config, every field takes its default.

    A ConfigMap holds only strings: there a list is separated by commas or lines, and anything deeper is YAML.
    """
    wanted: _Kind = getattr(into, _KIND, _Kind())
    if config is None:
        return _typed.convert({}, into, lambda path: Location(field=".".join(map(str, ["functionConfig", *path]))))
    if isinstance(config, KubeObject) and config.is_kind("ConfigMap", group=""):
        data = config.at("data")
        if wanted.data_field is None:
            return _from_config_map(data, into)
        texts = {key: data.get_text(key) or "" for key in data.keys()}
        return _typed.convert({wanted.data_field: texts}, into, lambda path: data.at(*path[1:2]).location, strict=False)
    if wanted.kind and isinstance(config, KubeObject) and not config.is_kind(wanted.kind, group=wanted.group):
        name = wanted.kind + (f" of the group {wanted.group}" if wanted.group else "")
        raise KrmError(f"expected a config of the kind {name}, or a ConfigMap", config)
    if wanted.top_level:
        values = {key: config.get(key) for key in config.keys() if key not in _ENVELOPE}
        return _typed.convert(values, into, lambda path: config.at(*path).location, booleans=config._old_booleans)
    return _from_spec(config, into)


def _from_spec(config: View, into: type[T]) -> T:
    problems = [
        Result("error", "unknown field; settings go under spec", config.at(key).location)
        for key in config.keys()
        if key not in (*_ENVELOPE, "spec")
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
    """Return the JSON Schema of the settings, with no references, as OpenAPI wants it."""
    (schema,), definitions = msgspec.json.schema_components([settings], ref_template="{name}")

    def inlined(value: Any, within: tuple[str, ...]) -> Any:
        if isinstance(value, list):
            return [inlined(member, within) for member in value]
        if not isinstance(value, dict):
            return value
        if not isinstance(name := value.get("$ref"), str):
            return {key: inlined(member, within) for key, member in value.items()}
        rest = {key: member for key, member in value.items() if key != "$ref"}
        return inlined(({"type": "object"} if name in within else definitions[name]) | rest, (*within, name))

    result: dict[str, Any] = inlined(schema, ())
    return result
