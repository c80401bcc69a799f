"""Turns the declared addons into one cluster's: selectors, overrides and templates."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from krm_sdk import KrmError, KubeObject, Results, View
from krmkit.definitions import Definition, is_template
from krmkit.definitions.label_index import LabelIndex
from krmkit.kube.labels import parse_selector
from krmkit.steps.engine.step import Step

from .checks import check_declarations
from .merging import merge
from .spec import Addon, Override, Select, Spec
from .target import Target
from .templates import editable_copy, filled_copy


class Declared(NamedTuple):
    """An addon as one cluster has it."""

    addon: Addon
    # Its place in spec.addons, for messages.
    number: int
    values: View | None = None


class ClusterAddons(NamedTuple):
    declared: list[Declared]
    # By addon, the selectors whose items may be for other clusters or for none, and those of its credentials.
    varying_selectors: list[tuple[str, Select]]
    credential_selectors: list[tuple[str, Select]]


class _FleetAddons:
    """Works out once which addons and overrides each cluster has."""

    def __init__(self, spec: Spec, definitions: Sequence[Definition], step: Step) -> None:
        self.results = check_declarations(spec.addons, step)
        self.unmatched = Results()
        self.everywhere = [number for number, addon in enumerate(spec.addons) if addon.cluster_selector is None]
        self.addons: dict[str, list[int]] = {}
        self.overrides: dict[tuple[str, int], list[int]] = {}
        self.selectors: list[tuple[str, Select]] = []
        self.credentials: list[tuple[str, Select]] = []
        cache = step.run.fleet_cache if step.run.fleet else {}
        if LabelIndex not in cache:
            cache[LabelIndex] = LabelIndex(definitions)
        self._index: LabelIndex = cache[LabelIndex]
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
    """Those that take an item on some clusters, or at some times, and not at others."""
    changes = [override for override in addon.overrides if override.select or override.state]
    is_fixed = addon.cluster_selector is None and addon.state == "present" and not changes
    return [] if addon.select and is_fixed and not is_template(str(addon.select.path)) else selectors_of(addon)


def selectors_of(addon: Addon) -> list[Select]:
    """Its own, and what each override makes of it."""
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
            declared.append(
                _resolved(spec.addons[number], number, fleet.overrides.get((name, number), []), target, step)
            )
    return ClusterAddons(declared, fleet.selectors, fleet.credentials)


def _resolved(addon: Addon, number: int, positions: list[int], target: Target, step: Step) -> Declared:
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
            raise KrmError(f"the addon has no chart to override; {fix}", layers[-1]) from None
    return Declared(addon, number, _values(layers, target, step) if addon.chart else None)


def _fields(settings: Addon | Override | Select) -> dict[str, Any]:
    """Those that differ from their defaults. Values are left out, since they are merged as text."""
    if not isinstance(settings, Select) and settings.chart:
        settings = replace(settings, chart=replace(settings.chart, values={}, cluster_values={}))
    fields: dict[str, Any] = msgspec.to_builtins(settings)
    return fields


def _merged(under: Any, over: Any) -> Any:
    if not isinstance(under, dict) or not isinstance(over, dict):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}


def _values(layers: list[View], target: Target, step: Step) -> View | None:
    """Each layer's values and then its clusterValues, over those of the layers before it."""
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
