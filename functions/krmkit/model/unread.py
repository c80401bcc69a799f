"""The declarations whose objects are not all known, and the kinds of object that each may apply."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from krm_sdk import KrmError, KubeObject
from krmkit.kube import ARGO, FLUX_HELM, FLUX_KUSTOMIZE, FLUX_SOURCE_KINDS

from .gap import Gap
from .resource import Resource, Unit

_APPS = {("Kustomization", FLUX_KUSTOMIZE), ("HelmRelease", FLUX_HELM), ("Application", ARGO)}
_SETS = ("ApplicationSet", "ResourceSet")
# A chart makes one of these only if its values ask for it by name.
RARE_IN_CHARTS = {"Kustomization", "HelmRelease", "Namespace", *FLUX_SOURCE_KINDS}
# The artifacts that install Flux itself, which hold its controllers and CRDs and nothing that they act on.
_FLUX_ITSELF = ("/flux-manifests", "/flux-operator-manifests")


class Unread(NamedTuple):
    declaration: Resource
    # `installer` is a chart or Flux's own manifests. `part` is a remote base, or a folder here that fails to build.
    what: Literal["installer", "part", "all"]

    def may_apply(self, kind: str) -> bool:
        if self.declaration.item.kind == "ResourceSet":
            return self.declaration.item.may_contain(kind, "Kustomization", "HelmRelease")
        return self.what != "installer" or kind not in RARE_IN_CHARTS


def find_unread(resources: Sequence[Resource], units: Sequence[Unit], gaps: Iterable[Gap]) -> Iterator[Unread]:
    """Yield each app that has no unit or a unit that was not wholly built, and each set that has a gap."""
    by_declaration: dict[object, list[Unit]] = {}
    for unit in units:
        by_declaration.setdefault(unit.declared_by and unit.declared_by.item.identity, []).append(unit)
    sets = (one for unit in units for one in unit.resources if one.item.kind in _SETS)
    with_gap = {gap.subject for gap in gaps}
    sources = (one.item for one in resources if one.item.kind == "OCIRepository")
    of_flux = {
        item.name
        for item in sources
        if item.may_contain(*_FLUX_ITSELF) and _text(item, "spec.url").endswith(_FLUX_ITSELF)
    }
    for resource in dict.fromkeys([*resources, *sets]):
        item = resource.item
        if item.kind in _SETS and str(item.location) in with_gap:
            yield Unread(resource, "all")
        is_for_another_cluster = item.kind == "Kustomization" and item.may_contain("kubeConfig")
        own = by_declaration.get(item.identity, []) if (item.kind, item.group) in _APPS else None
        if own is None or (is_for_another_cluster and not own):
            continue
        if not own:
            is_installer = item.kind == "HelmRelease" or _text(item, "spec.sourceRef.name") in of_flux
            yield Unread(resource, "installer" if is_installer else "all")
        elif any(unit.is_partial or not unit.is_built for unit in own):
            yield Unread(resource, "installer" if item.kind == "HelmRelease" else "part")
        elif any(unit.unrendered_charts for unit in own):
            yield Unread(resource, "installer")


def _text(item: KubeObject, path: str) -> str:
    with suppress(KrmError):
        return item.get_text(*path.split(".")) or ""
    return ""
