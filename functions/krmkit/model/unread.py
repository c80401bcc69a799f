"""The declarations whose objects are not all known, and the kinds of object that each may apply."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from krmkit.kube import ARGO, FLUX_HELM, FLUX_KUSTOMIZE, FLUX_SOURCE_KINDS

from .gap import Gap
from .resource import Resource, Unit

_APPS = {("Kustomization", FLUX_KUSTOMIZE), ("HelmRelease", FLUX_HELM), ("Application", ARGO)}
_SETS = ("ApplicationSet", "ResourceSet")
# A chart makes one of these only if its values ask for it by name.
RARE_IN_CHARTS = {"Kustomization", "HelmRelease", "Namespace", *FLUX_SOURCE_KINDS}


class Unread(NamedTuple):
    declaration: Resource
    # Whether all that was not read of it is a chart.
    is_chart: bool = False

    def may_apply(self, kind: str) -> bool:
        if self.declaration.item.kind == "ResourceSet":
            return self.declaration.item.may_contain(kind, "Kustomization", "HelmRelease")
        return not (self.is_chart and kind in RARE_IN_CHARTS)


def find_unread(resources: Iterable[Resource], units: Sequence[Unit], gaps: Iterable[Gap]) -> Iterator[Unread]:
    """Yield each app that has no unit or a unit that was not wholly built, and each set that has a gap."""
    by_declaration: dict[object, list[Unit]] = {}
    for unit in units:
        by_declaration.setdefault(unit.declared_by and unit.declared_by.item.identity, []).append(unit)
    sets = (one for unit in units for one in unit.resources if one.item.kind in _SETS)
    with_gap = {gap.subject for gap in gaps}
    for resource in dict.fromkeys([*resources, *sets]):
        item = resource.item
        if item.kind in _SETS and str(item.location) in with_gap:
            yield Unread(resource)
        is_for_another_cluster = item.kind == "Kustomization" and item.may_contain("kubeConfig")
        own = by_declaration.get(item.identity, []) if (item.kind, item.group) in _APPS else None
        if own is None or (is_for_another_cluster and not own):
            continue
        if not own or any(unit.is_partial or not unit.is_built for unit in own):
            yield Unread(resource, is_chart=item.kind == "HelmRelease")
        elif any(unit.unrendered_charts for unit in own):
            yield Unread(resource, is_chart=True)
