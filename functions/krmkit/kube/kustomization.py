"""What a kustomization, or the config of one of kustomize's builtin plugins, refers to."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from krm_sdk import KrmError, KubeObject, View, parse_objects

# Annotations that kustomize reads on a generator's output, and the one in which it says where an object is from.
BEHAVIOR = "kustomize.config.k8s.io/behavior"
NEEDS_HASH = "kustomize.config.k8s.io/needs-hash"
ORIGIN = "config.kubernetes.io/origin"
# What kustomize adds to a generated name, and changes with the content. It has no vowel, and none of 0, 1 and 3.
NAME_HASH = "-[2456789bcdfghkmt]{10}"

PathRole = Literal["kustomization", "resource", "component", "plugin", "patch", "generator input", "values", "setting"]

_GENERATOR_INPUTS = ("files", "envs", "env")
_VALUES = ("valuesFile", "additionalValuesFiles")
# Each field through which kustomize reads something. A list on the way stands for its items.
_KUSTOMIZATION: dict[PathRole, tuple[str, ...]] = {
    "resource": ("resources", "bases"),
    "component": ("components",),
    "plugin": ("generators", "transformers", "validators"),
    "patch": (
        "patchesStrategicMerge",
        "replacements.path",
        *(f"{field}.{key}" for field in ("patches", "patchesJson6902") for key in ("path", "patch")),
    ),
    "generator input": tuple(
        f"{field}.{key}" for field in ("configMapGenerator", "secretGenerator") for key in _GENERATOR_INPUTS
    ),
    "values": tuple(f"helmCharts.{key}" for key in _VALUES),
    "setting": ("crds", "configurations", "openapi.path"),
}
_BUILTIN: dict[PathRole, tuple[str, ...]] = {
    "patch": ("path", "paths", "patch", "patches", "replacements.path"),
    "generator input": _GENERATOR_INPUTS,
    "values": _VALUES,
    "setting": ("targetFilePath",),
}
_TEXT_ONLY = ("patch", "patches")
_TEXT_OR_PATH = ("generators", "transformers", "validators", "patchesStrategicMerge", "paths")
_REMOTE = re.compile(r"(git::)?(https?:|(ssh|file)://|[a-z][a-z0-9-]*@|github\.com[/:])", re.IGNORECASE)


class PathReference(NamedTuple):
    role: PathRole
    # As in the tables above, such as `patches.path`.
    field: str
    # A path from the kustomization's folder, a URL, or the content itself.
    entry: str
    is_inline: bool
    at: View
    # The data key that a generator gives to this file.
    key: str = ""

    @property
    def is_text_or_path(self) -> bool:
        """Whether kustomize tries the entry as YAML, and then as a path."""
        return self.field.rpartition(".")[2] in _TEXT_OR_PATH


def references(config: View, *, is_builtin: bool = False) -> Iterator[PathReference]:
    present = {key.casefold() for key in config.keys()} if config.is_map() else set()
    for role, fields in (_BUILTIN if is_builtin else _KUSTOMIZATION).items():
        for field in (field for field in fields if field.partition(".")[0].casefold() in present):
            last = field.rpartition(".")[2]
            for view in entries_of(config, *field.split(".")):
                if not (entry := view.get_text() or ""):
                    continue
                if last == "files":
                    key, equals, path = entry.partition("=")
                    key, path = (key, path) if equals else (entry.rpartition("/")[2], entry)
                    yield PathReference(role, field, path, False, view, key)
                else:
                    is_inline = last in _TEXT_ONLY or (last in _TEXT_OR_PATH and bool(inline_objects(entry)))
                    yield PathReference(role, field, entry, is_inline, view)


def member(config: View, name: str) -> View:
    """Return a field in whatever case it is written: kustomize takes `Resources` for `resources`."""
    keys = [key for key in config.keys() if key.casefold() == name.casefold()]
    if len(keys) > 1:
        raise KrmError(f"this repeats {keys[0]}", config.at(keys[1]), advice="remove one")
    return config.at(keys[0] if keys else name)


def entries_of(config: View, *names: str) -> list[View]:
    """Return the values at these fields, with each list on the way replaced by its items."""
    found = [config]
    for name in names:
        members = [field for view in found if view.is_map() and (field := member(view, name)).has()]
        found = [item for field in members for item in (field.each() if field.is_list() else [field])]
    return found


def inline_objects(entry: str) -> list[KubeObject]:
    """Return the objects of an entry that is YAML, or none if kustomize takes it for a path."""
    try:
        objects = parse_objects(entry) if "kind" in entry else []
        return objects if all(item.kind and item.name for item in objects) else []
    except KrmError:
        return []


def is_remote(entry: str) -> bool:
    """Return whether kustomize would download or clone the entry."""
    return _REMOTE.match(entry) is not None
