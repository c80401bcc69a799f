"""Cluster API's addon objects pick clusters by label, so one may be meant for another cluster of the list."""

from krm_sdk import KubeObject, View
from krmkit.kube import CLUSTER_API
from krmkit.kube.labels import read_selector

from .injection import Injection


def is_for_this_cluster(holder: KubeObject, injection: Injection) -> bool:
    """True also if it selects no listed cluster, since labels are often added later."""
    cluster, others = injection.network.cluster, _others_selected(holder, injection)
    injection.shared[holder] = others
    if cluster is None or not others or _selects(holder.at("spec", "clusterSelector"), holder, cluster.item):
        return True
    injection.exempt.add(holder)
    return False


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
