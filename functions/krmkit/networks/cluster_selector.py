"""Cluster API's addon objects pick clusters by label, so one may be meant for another cluster of the list."""

from krm_sdk import KubeObject, View
from krmkit.definitions import Definition, describe
from krmkit.kube import CLUSTER_API
from krmkit.kube.labels import read_selector

from .injection import Injection


def is_for_this_cluster(holder: KubeObject, injection: Injection) -> bool:
    """True also if it selects no listed cluster, since labels are often added later."""
    cluster, others = injection.network.cluster, _others_selected(holder, injection)
    if cluster is None or not others or _selects(holder.at("spec", "clusterSelector"), holder, cluster.item):
        return True
    injection.exempt.add(holder)
    injection.results.info(f"left as it is, since it selects {others[0].location}, not {cluster.name}", holder.location)
    return False


def check_sharing(holder: KubeObject, injection: Injection) -> None:
    """Call it once the holder's addons have changed: every cluster that it selects gets that change."""
    at, others = holder.at("spec", "clusterSelector").location, _others_selected(holder, injection)
    for item in others:
        other = describe(Definition(item.name, item), injection.items)
        for purpose in ("pods", "services"):
            theirs = [cidr.network for cidr in getattr(other, purpose)]
            if theirs and theirs != [cidr.network for cidr in injection.network.stated[purpose]]:
                problem = f"this also selects {item.location}, whose {purpose[:-1]} ranges differ"
                injection.results.error(f"{problem}; give each cluster its own", at)
                return
    if others:
        problem = f"this also selects {others[0].location}, which will get the same settings"
        injection.results.warning(f"{problem}; if its endpoint or domain differs, give each cluster its own", at)


def _others_selected(holder: KubeObject, injection: Injection) -> list[KubeObject]:
    cluster, selector = injection.network.cluster, holder.at("spec", "clusterSelector")
    if cluster is None or not _is_cluster(cluster.item):
        return []
    rivals = (item for item in injection.index.of_kind("Cluster") if item.identity != cluster.item.identity)
    return [item for item in rivals if _is_cluster(item) and _selects(selector, holder, item)]


def _is_cluster(item: KubeObject) -> bool:
    return item.is_kind("Cluster", group=CLUSTER_API)


def _selects(selector: View, holder: KubeObject, cluster: KubeObject) -> bool:
    if holder.namespace and cluster.namespace and holder.namespace != cluster.namespace:
        return False
    return read_selector(selector).matches(cluster.labels)
