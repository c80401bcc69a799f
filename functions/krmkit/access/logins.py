"""The OIDC providers of a followed cluster."""

from contextlib import suppress
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Results
from krmkit.definitions import find_definitions
from krmkit.definitions.ownership import Ownership
from krmkit.kube.workloads import WORKLOAD_KINDS
from krmkit.model.cluster import Cluster
from krmkit.model.gap import Gap

from .api_servers import PROXY, oidc_proxies
from .discovery import discover
from .inputs import access_inputs
from .providers import Found, Provider


class Logins(NamedTuple):
    providers: list[Provider]
    # The settings that were not read, and may add providers or change their names.
    gaps: list[Gap]


def control_plane_items(cluster: Cluster) -> list[KubeObject]:
    """Return the objects that may set up the cluster's own control plane, and not one that it hosts for another."""
    if cluster.repository is None:
        return cluster.items
    found = [resource.item for resource in cluster.companions]
    # The rules of networks report a definition that cannot be read.
    with suppress(KrmError):
        for definition in (one for one in find_definitions(cluster.items) if one.item not in found):
            found += Ownership(cluster.items).parts_of(definition)
    kinds = (*WORKLOAD_KINDS, "ConfigMap", "Secret")
    in_system = (item for item in cluster.items if item.kind in kinds and item.may_contain("kube-system"))
    return list(dict.fromkeys([*found, *(item for item in in_system if item.namespace == "kube-system")]))


def logins(cluster: Cluster) -> Logins:
    results = Results()
    items = [*cluster.once(control_plane_items), *(item for item in cluster.items if item.kind == "OpenIDConnect")]
    items = list(dict.fromkeys(items))
    found = Found([], [], [])
    with results.collecting():
        found = discover(access_inputs(items, items)._replace(proxies=list(oidc_proxies(cluster.items))), results)
    gaps = [Gap(why=f"users' names are not known, since this {one.why}", at=one.at) for one in found.unread]
    gaps += [Gap.of(result) for result in results if result.severity == "error"]
    if any(chart.name == PROXY for chart in cluster.unrendered_charts):
        gaps.append(Gap(what=f"the chart {PROXY}", why="users' names are not known, since it was not rendered"))
    return Logins(found.providers, gaps)
