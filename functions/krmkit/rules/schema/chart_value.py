from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import takewhile
from typing import Any

from krm_sdk import KrmError
from krmkit.helm.releases import Releases
from krmkit.helm.values import Layer, Values
from krmkit.kube import RELEASE_KINDS
from krmkit.kube.key_path import KeyPath
from krmkit.kube.references import Index
from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.schemas.built_in import LABELS
from krmkit.schemas.convert import Node
from krmkit.schemas.placeholders import is_placeholder
from krmkit.schemas.schema import Schema

_QUANTITY = {"format": "quantity"}
_AMOUNTS = {"properties": dict.fromkeys(["cpu", "memory", "storage", "ephemeral-storage"], _QUANTITY)}
# A chart may put quotes around these labels' values, so their types are not judged.
_LABEL_TEXTS = {"propertyNames": {"format": "label-key"}, "additionalProperties": {"format": "label-value"}}
_SCHEDULE = {"properties": {"schedule": {"format": "schedule"}}}
_SIZE = {"properties": {"size": _QUANTITY}}
# The keys under which charts take a part of a Kubernetes object, and its schema.
_SHAPES: dict[str, Node] = {
    "resources": {"properties": {"limits": _AMOUNTS, "requests": _AMOUNTS}},
    "persistence": _SIZE | {"additionalProperties": _SIZE},
    "cronjob": _SCHEDULE,
    "cronJob": _SCHEDULE,
    "nodeSelector": {key: value for key, value in LABELS.items() if key != "type"},
    "podLabels": _LABEL_TEXTS,
    "commonLabels": _LABEL_TEXTS,
    "podAnnotations": {"propertyNames": {"format": "annotation-key"}},
    "pathType": {"type": ["string"], "enum": ["Exact", "Prefix", "ImplementationSpecific"]},
    "fullnameOverride": {"format": "name"},
    "existingClaim": {"format": "name"},
}


@rule("schema/chart-value", severity="warning")
def chart_value(cluster: Cluster) -> Found:
    """A chart's values hold a quantity, a schedule, a label or a name that the API server would refuse.

    Charts copy these values into their objects, so the release fails. Correct the value. The chart is not needed: the
    rule reads `resources`, `persistence`, `cronjob`, `nodeSelector`, `podLabels`, `commonLabels`,
    `podAnnotations`, `fullnameOverride`, `existingClaim` and an `ingress`'s `pathType`, at any depth.
    """
    repository = cluster.repository
    releases = Releases(Index(cluster.items), None, repository.is_own_url if repository else None)
    for item in (item for item in cluster.items if item.kind in RELEASE_KINDS):
        # Values that cannot be read are for the wiring rules.
        with suppress(KrmError):
            for release in releases.of(item):
                if not release.template:
                    yield from _in(release.values()._replace(prefix=()))


def _in(values: Values) -> Found:
    for layer in values.layers:
        if layer.unread or layer.path:
            continue
        for path, value in _shaped(layer.view.get(), ()):
            for fault in _schema(str(path[-1])).faults(value):
                at = (*path, *fault.path)
                # Charts take an empty text for a value that is not set.
                is_known = fault.value != "" and not is_placeholder(fault.value, may_hold_variables=True)
                if is_known and _is_in_force(values, layer, at):
                    yield Finding(problem=fault.problem, advice=fault.advice, at=layer.view.at(*at).location)


def _is_in_force(values: Values, layer: Layer, path: KeyPath) -> bool:
    """Return whether no later layer overrules a value. A list is overruled as a whole."""
    keys = tuple(takewhile(lambda key: isinstance(key, str), path))
    return values.document_of(*keys) is layer and not values.parameters_of(*keys)


def _shaped(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    """Yield the values that have a schema, outside the parts that are switched off."""
    # A Gateway API route has other path types.
    is_shaped = path and path[-1] in _SHAPES and (path[-1] != "pathType" or "ingress" in path)
    if is_shaped and value is not None and not _is_off(value):
        yield path, value
    if isinstance(value, dict | list) and not _is_off(value):
        for key, below in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _shaped(below, (*path, key))


def _is_off(value: Any) -> bool:
    return isinstance(value, dict) and value.get("enabled") is False


@cache
def _schema(key: str) -> Schema:
    return Schema(_SHAPES[key], "dated")
