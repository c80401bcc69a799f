"""Turns the declared addons into one cluster's: selectors, overrides and templates."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from krm_sdk import KrmError, KubeObject, Results, View
from krmkit.definitions import Definition, is_template
from krmkit.definitions.label_index import LabelIndex
from krmkit.kube.labels import parse_selector
from krmkit.steps.engine.step import Step

from .declarations import check_declarations
from .free_form import editable_copy, filled_copy, merge
from .plan import Planned
from .spec import Addon, Override, Select, Spec
from .target import Target


class ClusterAddons(NamedTuple):
    declared: list[Planned]
    # By addon, the selectors whose items may be for other clusters or for none, and those of its credentials.
    varying_selectors: list[tuple[str, Select]]
    credential_selectors: list[tuple[str, Select]]


class _FleetAddons:
    """The addons and overrides that each cluster has, worked out once for a fleet."""

    def __init__(self, spec: Spec, definitions: Sequence[Definition], step: Step) -> None:
        self.results = check_declarations(spec.addons, step)
        self.unmatched = Results()
        self.everywhere = [number for number, addon in enumerate(spec.addons) if addon.cluster_selector is None]
        self.addons: dict[str, list[int]] = {}
        self.overrides: dict[tuple[str, int], list[int]] = {}
        self.selectors: list[tuple[str, Select]] = []
        self.credentials: list[tuple[str, Select]] = []
        make_index = partial(LabelIndex, definitions)
        self._index = step.run.once(LabelIndex, make_index) if step.run.fleet else make_index()
        self._step = step
        for number, addon in enumerate(spec.addons):
            if addon.cluster_selector is not None:
                for name in self._matching(addon.cluster_selector, "addons", number):
                    self.addons.setdefault(name, []).append(number)
            for position, override in enumerate(addon.overrides):
                for name in self._matching(override.cluster_selector, "addons", number, "overrides", position):
                    self.overrides.setdefault((name, number), []).append(position)
            self.selectors += [(addon.name, selector) for selector in _varying_selectors(addon)]
            self.credentials += [(addon.name, selector) for selector in _credential_selectors(addon)]

    def _matching(self, text: str, *path: str | int) -> list[str]:
        at, names = self._step.at(*path, "clusterSelector"), []
        with self.results.collecting():
            names = self._index.matching(parse_selector(text, at))
            if not names and self._step.run.fleet:
                self.unmatched.warning(f"{text} matches no cluster; correct it, or label a cluster's definition", at)
            elif not names:
                self.results.info(f"{text} does not match this cluster", at)
        return names


def _varying_selectors(addon: Addon) -> list[Select]:
    """Return the addon's selectors if what they take differs by cluster, or if the addon may be absent."""
    changes = [override for override in addon.overrides if override.select or override.state]
    is_fixed = addon.cluster_selector is None and addon.state == "present" and not changes
    return [] if addon.select and is_fixed and not is_template(str(addon.select.path)) else selectors_of(addon)


def selectors_of(addon: Addon) -> list[Select]:
    """Return the addon's selector, and that selector as each override changes it."""
    found = [] if addon.select is None else [addon.select]
    for override in addon.overrides:
        if override.select:
            found.append(msgspec.convert(_merged(_fields(addon.select or Select()), _fields(override.select)), Select))
    return found


def _credential_selectors(addon: Addon) -> list[Select]:
    names = [*addon.credentials, *(name for override in addon.overrides for name in override.credentials or ())]
    return [Select(group="", kind="Secret", name=names)] if names else []


def addons_of(target: Target, spec: Spec, step: Step, results: Results) -> ClusterAddons:
    if _FleetAddons not in step.cache or not step.run.fleet:
        item = target.definition.item if target.definition else target.gardener_cluster or KubeObject({})
        step.cache[_FleetAddons] = _FleetAddons(spec, step.run.fleet or [Definition(target.name, item)], step)
    fleet: _FleetAddons = step.cache[_FleetAddons]
    results += fleet.results
    step.run.fleet_results += fleet.unmatched
    name, declared = step.run.cluster or target.name, []
    for number in sorted([*fleet.everywhere, *fleet.addons.get(name, ())]):
        with results.collecting():
            positions = fleet.overrides.get((name, number), [])
            declared.append(_with_overrides(spec.addons[number], number, positions, target, step))
    return ClusterAddons(declared, fleet.selectors, fleet.credentials)


def _with_overrides(addon: Addon, number: int, positions: list[int], target: Target, step: Step) -> Planned:
    assert step.settings
    written = step.settings.at("addons", number)
    layers = [written, *(written.at("overrides", position) for position in positions)]
    if positions:
        fields = _fields(replace(addon, overrides=[]))
        for position in positions:
            fields = _merged(fields, _fields(addon.overrides[position]))
        try:
            addon = msgspec.convert(fields, Addon)
        except msgspec.ValidationError:
            fix = "give repository, name, version and namespace"
            raise KrmError("the addon has no chart to override", layers[-1], advice=fix) from None
    return Planned(addon, number, _values(layers, target, step) if addon.chart else None)


def _fields(settings: Addon | Override | Select) -> dict[str, Any]:
    """Return the fields that differ from their defaults, without chart values, which are merged as text."""
    if not isinstance(settings, Select) and settings.chart:
        settings = replace(settings, chart=replace(settings.chart, values={}, cluster_values={}))
    fields: dict[str, Any] = msgspec.to_builtins(settings)
    return fields


def _merged(under: Any, over: Any) -> Any:
    if not isinstance(under, dict) or not isinstance(over, dict):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}


def _values(layers: list[View], target: Target, step: Step) -> View | None:
    """Return a chart's values: each layer's `values` and then its `clusterValues`, merged over the earlier layers."""
    merged: View | None = None
    for given in (layer.at("chart", field) for layer in layers for field in ("values", "clusterValues")):
        if not given.keys():
            continue
        values = filled_copy(given, target, step) if given.field_path[-1] == "clusterValues" else editable_copy(given)
        if merged is None:
            merged = values
        else:
            merge(merged, values)
    return merged
