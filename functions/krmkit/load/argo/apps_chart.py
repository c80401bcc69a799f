"""Reads the Applications and ApplicationSets in the values of Argo CD's argocd-apps chart, without fetching it."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from krm_sdk import KubeObject, View
from krmkit.kube import ARGO
from krmkit.kube.scalars import value_of
from krmkit.model.resource import GivenValues, Resource, Unit

from ..charts.plans import APPS_CHART
from ..folders import CHART_FILE
from .merging import merge_patch

_KINDS = {"applications": "Application", "applicationsets": "ApplicationSet"}
# The keys of an entry that go into `metadata`.
_METADATA = {
    "namespace": "namespace",
    "finalizers": "finalizers",
    "additionalLabels": "labels",
    "additionalAnnotations": "annotations",
}
_SPEC = (
    *("project", "source", "sources", "sourceHydrator", "destination", "syncPolicy", "ignoreDifferences", "info"),
    *("goTemplate", "goTemplateOptions", "generators", "template", "templatePatch", "strategy"),
)


def declared_in_values(unit: Unit) -> list[Resource]:
    """Return what the chart would make of a unit's values, if the unit installs it and it was not rendered."""
    rendered, found = {(one.item.kind, one.item.name) for one in unit.resources}, []
    for start, (key, kind) in product(_installs(unit) if unit.unrendered_charts else (), _KINDS.items()):
        # Each entry's file is the first that names it.
        files = {
            name: one.holder.file for one in unit.all_values[::-1] for name, _ in _entries(one.view.at(*start, key))
        }
        for name, entry in _entries(_merged(unit.all_values).at(*start, key)):
            if (kind, name) not in rendered:
                item, file = _object(kind, name, entry), files.get(name) or unit.all_values[-1].holder.file
                item.source = f"{file} in {unit.name}"
                found.append(Resource(item, file, unit, chart=APPS_CHART))
    return found


def _installs(unit: Unit) -> Iterator[tuple[str, ...]]:
    """Yield the path of the chart's values among the unit's: empty, or its name as a dependency."""
    charts = [one.item for one in unit.companions if one.file.endswith(CHART_FILE)]
    if not charts and any(chart.name == APPS_CHART for chart in unit.unrendered_charts):
        yield ()
    for dependency in (entry for chart in charts for entry in chart.each("dependencies")):
        if dependency.get("name") == APPS_CHART:
            values = _merged(unit.all_values)
            paths = (dependency.get_text("condition") or "").replace(" ", "").split(",")
            switches = [value_of(values.at(*path.split("."))) for path in paths if path]
            if next((one for one in switches if isinstance(one, bool)), True):
                yield (dependency.get_text("alias") or APPS_CHART,)


def _merged(given: list[GivenValues]) -> View:
    merged: Any = {}
    for one in given:
        if not one.path and one.view.is_map():
            merged = merge_patch(merged, one.view)
    values = KubeObject(merged)
    for one in (one for one in given if one.path):
        text = one.view.get_text() or ""
        values.set(*one.path, value={"true": True, "false": False}.get(text, text))
    return values


def _entries(field: View) -> list[tuple[str, View]]:
    """Return each entry with its name. Before version 2, the chart took a list."""
    if field.is_list():
        return [(entry.get_text("name") or "", entry) for entry in field.each() if entry.is_map()]
    return (
        [(name, field.at(name)) for name in field.keys() if field.is_map(name) and field.keys(name)]
        if field.is_map()
        else []
    )


def _object(kind: str, name: str, entry: View) -> KubeObject:
    metadata = {field: entry.at(key) for key, field in _METADATA.items() if entry.get(key)} | {"name": name}
    spec = {key: entry.at(key) for key in entry.keys() if key in _SPEC and entry.get(key)}
    return KubeObject({"apiVersion": f"{ARGO}/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})
