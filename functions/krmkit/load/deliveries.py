"""Moves what Cluster API delivers from the management cluster, which only holds it, to the clusters that it selects."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject
from krmkit.definitions import is_cluster_api
from krmkit.definitions.label_index import LabelIndex, Labelled
from krmkit.kube import CLUSTER_API, CLUSTER_API_ADDONS
from krmkit.kube.labels import read_selector
from krmkit.kube.references import Index
from krmkit.model.resource import Resource

from .clusters import Candidate, DeployedCluster


class ClusterAPIDelivery(NamedTuple):
    holder: DeployedCluster
    # A ClusterResourceSet or a HelmChartProxy, and then the ConfigMaps and Secrets that it lists.
    objects: list[Resource]
    selected: list[Candidate]


def find_deliveries(
    clusters: Sequence[DeployedCluster], candidates: Sequence[Candidate]
) -> Iterator[ClusterAPIDelivery]:
    targets = {
        str(candidate.definition): candidate for candidate in candidates if is_cluster_api(candidate.definition.item)
    }
    labels = LabelIndex(Labelled(name, _labels_of(candidate.definition.item)) for name, candidate in targets.items())
    for cluster in clusters:
        by_item = {resource.item: resource for resource in cluster.resources}
        index = Index(list(by_item))
        for kind in ("ClusterResourceSet", "HelmChartProxy"):
            for item in index.of_kind(kind, group=CLUSTER_API_ADDONS):
                # The steps report one that cannot be read.
                with suppress(KrmError):
                    selector = read_selector(item.at("spec", "clusterSelector"))
                    # An empty selector matches every cluster for a proxy, and none for a set.
                    names = labels.matching(selector) if selector.requirements or kind == "HelmChartProxy" else []
                    selected = [targets[name] for name in names if _is_beside(item, targets[name].definition.item)]
                    yield ClusterAPIDelivery(
                        cluster, [by_item[part] for part in (item, *index.listed_by(item))], selected
                    )


def _labels_of(cluster: KubeObject) -> dict[str, str]:
    """Return a Cluster's labels, with its name, which Cluster API adds to one that has a topology."""
    return cluster.labels | ({f"{CLUSTER_API}/cluster-name": cluster.name} if cluster.get("spec", "topology") else {})


def _is_beside(item: KubeObject, cluster: KubeObject) -> bool:
    return item.namespace == cluster.namespace or not (item.namespace and cluster.namespace)


def managed_fleet(
    deliveries: Sequence[ClusterAPIDelivery], clusters: Sequence[DeployedCluster], candidates: Sequence[Candidate]
) -> set[Candidate]:
    """Return the Clusters that are managed from here: all that are applied, once any is given addons."""
    remote = {cluster.name for cluster in clusters if not cluster.entries}
    applied = {one for one in candidates if one.is_applied and is_cluster_api(one.definition.item)}
    addressed = {candidate for delivery in deliveries for candidate in delivery.selected}
    addressed |= {candidate for candidate in applied if not remote.isdisjoint(candidate.definition.aliases)}
    return addressed | applied if addressed or deliveries else set()


def deliver(deliveries: Sequence[ClusterAPIDelivery], clusters: list[DeployedCluster]) -> None:
    """Move each set's or proxy's objects to the clusters that it selects, or to one of its own if it selects none."""
    defined = {cluster.definition.identity: cluster for cluster in clusters if cluster.definition}
    names = {cluster.name for cluster in clusters}
    moved: dict[DeployedCluster, set[Resource]] = {}
    for delivery in deliveries:
        moved.setdefault(delivery.holder, set()).update(delivery.objects)
    for holder, objects in moved.items():
        holder.resources = [resource for resource in holder.resources if resource not in objects]
    for delivery in deliveries:
        for candidate in delivery.selected:
            if candidate.identity not in defined:
                definition = candidate.definition
                name = str(definition) if definition.name in names else definition.name
                names.add(name)
                clusters.append(defined.setdefault(candidate.identity, DeployedCluster(name, definition=candidate)))
            defined[candidate.identity].resources += delivery.objects
        if not delivery.selected:
            name = f"what {delivery.objects[0].item.location} selects"
            clusters.append(DeployedCluster(name, resources=delivery.objects, is_settled=True, is_unknown=True))
