"""Tells whether a ClusterResourceSet or a HelmChartProxy selects this cluster."""

from krm_sdk import KubeObject
from krmkit.kube import CLUSTER_API
from krmkit.kube.labels import read_selector

from .injection import Injection


def is_for_this_cluster(holder: KubeObject, injection: Injection) -> bool:
    """Return whether the object selects this cluster, or no listed one, since labels are often added later."""
    cluster = injection.network.cluster
    clusters = injection.index.of_kind("Cluster", group=CLUSTER_API)
    injection.shared[holder] = []
    if cluster is None or not cluster.item.is_kind("Cluster", group=CLUSTER_API):
        return True
    others = [item for item in clusters if item.identity != cluster.item.identity and _selects(holder, item)]
    injection.shared[holder] = others
    if not others or _selects(holder, cluster.item):
        return True
    injection.exempt.add(holder)
    return False


def _selects(holder: KubeObject, cluster: KubeObject) -> bool:
    if holder.namespace and cluster.namespace and holder.namespace != cluster.namespace:
        return False
    return read_selector(holder.at("spec", "clusterSelector")).matches(cluster.labels)
