"""Lists the steps that the Kptfiles declare: kpt runs each in a process of its own, so none sees the others."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from krm_sdk import KubeObject, View
from krmkit.kube import API_GROUP
from krmkit.steps.engine.registry import PIPELINE

# kpt gives this name to every `configMap:` of a Kptfile, and to the arguments of `kpt fn eval`.
INLINE = "function-input"
UNNAMED = "default"
# An item's path starts from its own package, which may be a subpackage.
_PACKAGE = "internal.config.kubernetes.io/package-path"


class Listed(NamedTuple):
    name: str
    settings: object
    at: View


def listed_steps(items: list[KubeObject], kind: str) -> Iterator[Listed]:
    files = {
        (item.annotation(_PACKAGE), item.path): item for item in items if item.kind in (kind, PIPELINE, "ConfigMap")
    }
    for kptfile in (item for item in items if item.is_kind("Kptfile", group="kpt.dev")):
        for function in kptfile.each("pipeline", "mutators"):
            path = posixpath.join(posixpath.dirname(kptfile.path or ""), function.get_str("configPath", default=""))
            config = files.get((kptfile.annotation(_PACKAGE), posixpath.normpath(path)))
            if config and config.group == API_GROUP:
                yield from (Listed(name, spec, function) for name, spec in _steps_in(config, UNNAMED, kind))
                continue
            data = config.get_map("data") if config else function.get_map("configMap")
            # A wrapper script hides the command, but not the settings.
            if "expand-admins" in f"{function.get('exec')} {function.get('image')}" or "administrators" in data:
                name = config.name if config else INLINE if function.has("configMap") else UNNAMED
                yield Listed(name, sorted(data.items()), function)


def _steps_in(config: View, name: str, kind: str) -> Iterator[tuple[str, object]]:
    name = config.get_str("metadata", "name") or name
    if config.get("kind") == kind:
        yield name, config.get("spec")
    elif config.get("kind") == PIPELINE:
        for member in config.each("spec", "steps"):
            yield from _steps_in(member, name, kind)
