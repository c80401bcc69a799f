"""Hands each Helm release of a known addon to that addon's module."""

from contextlib import suppress

from krm_sdk import KrmError, KubeObject
from krmkit.helm.releases import Release, Releases
from krmkit.known_addons import ADDONS, Addon

from .addons import module_of
from .cluster_selector import is_for_this_cluster
from .editable import Editable, is_opted_out
from .helm_template import check_template
from .helm_values import HelmValues
from .injection import Injection
from .pools import kube_vip_pools

_BALANCER_CHARTS = ("kube-vip", "metallb", "kube-vip-cloud-provider")


def configure_releases(items: list[KubeObject], injection: Injection) -> None:
    addons = {chart: addon for addon in ADDONS if addon.module for chart in addon.all_charts}
    repository = injection.repository
    releases = Releases(injection.index, [*addons, *_BALANCER_CHARTS], repository.is_own_url if repository else None)
    for item in items:
        with injection.collecting():
            for release in releases.of(item):
                if (addon := addons.get(release.chart.name)) is None:
                    _check_balancer(release, injection)
                elif injection.takes(item, addon):
                    _configure(release, addon, injection)
                elif not release.template:
                    with suppress(KrmError):
                        injection.exempt.update(layer.item for layer in release.values().layers)


def _check_balancer(release: Release, injection: Injection) -> None:
    """Check the pools that a load balancer's chart takes as values."""
    if release.template or is_opted_out(release.item):
        return
    values = HelmValues(release.values(), release.chart, injection.changes, only_stated=True)
    places: list[Editable] = [values.at("config", "address"), values.at("env", "address")]
    places += [entry for pool in values.each("configInline", "address-pools") for entry in pool.each("addresses")]
    injection.pools += [*((str(place.get()), place) for place in places), *kube_vip_pools(values.at("cm", "data"))]


def _configure(release: Release, addon: Addon, injection: Injection) -> None:
    item, name = release.item, release.chart.name
    if item.kind == "HelmChartProxy" and not is_for_this_cluster(item, injection):
        return
    if release.chart.is_folder:
        problem = "a chart in a folder may wrap the addon's under any key, and its Chart.yaml shows no such dependency"
        injection.cannot_read(item, problem, release.source.location)
    elif name in addon.other_charts or not _is_known(addon, release):
        hint = f" (if it is {addon.publisher}'s, set {'.'.join(addon.signature)})" if addon.publisher else ""
        injection.cannot_read(item, f"the values of this {name} chart are not known{hint}", release.source.location)
    elif release.template:
        check_template(release, injection.edit(item, release.template), module_of(addon).configure_values, injection)
    else:
        _configure_values(release, addon, injection)
        if item.kind == "ApplicationSet":
            injection.shared[item] = []


def _configure_values(release: Release, addon: Addon, injection: Injection) -> None:
    values = release.values()
    for layer in values.layers:
        injection.claimed_values.setdefault(layer.item, []).append((addon.name, layer.view.field_path))
    # The distribution gives such a chart the cluster's ranges itself, so only what overrules them can be wrong.
    is_packaged = release.chart.name in addon.packaged_charts
    for layer in values.unread:
        if layer.unread and not (is_packaged and layer.view is release.item):
            injection.conflicts.append(layer.unread)
    # Values that a repository lacks are made outside it, and may well be the right ones.
    only_stated = is_packaged or (injection.repository is not None and bool(values.unread))
    module_of(addon).configure_values(HelmValues(values, release.chart, injection.changes, only_stated), injection)


def _is_known(addon: Addon, release: Release) -> bool:
    """Return whether the chart is the one whose values the module sets. Helm ignores those that a chart lacks."""
    origin = f"{release.chart.repository} {release.chart.reference}".lower()
    if not addon.publisher:
        # Bitnami's charts have upstream's names and values of their own.
        return "bitnami" not in origin
    return addon.publisher in origin or (not release.template and release.values().get(*addon.signature) is not None)
