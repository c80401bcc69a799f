"""The cluster selector and annotations that ClusterResourceSets and HelmChartProxies share."""

from krm_sdk import KrmError
from krmkit.kube import CLUSTER_API
from krmkit.kube.marks import consumer_of
from krmkit.steps.engine.step import Step

from ..target import Target

_NAME_LABEL = f"{CLUSTER_API}/cluster-name"
# A Flux Kustomization that applies these objects must leave a `${...}` in a payload alone.
NO_SUBSTITUTION = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}


def cluster_selector(target: Target, step: Step) -> dict[str, object]:
    """Return a label selector for this cluster alone, and label the Cluster unless its topology does so."""
    cluster = target.capi_cluster
    if cluster is None:
        problem = "this backend serves only Cluster API clusters, and the list has no Cluster"
        raise KrmError(problem, step.at("backend"), advice="add it, or use the backend flux or argo")
    label, at = cluster.label(_NAME_LABEL), cluster.at("metadata", "labels", _NAME_LABEL)
    if label not in (None, target.name):
        raise KrmError("the addons select the cluster by this label", at, advice=f"set it to {target.name}")
    if label is None and not cluster.get("spec", "topology"):
        if cluster.is_local_config and not consumer_of(cluster):
            problem = "the addons select the cluster by this label, and this object is not in the output"
            raise KrmError(problem, at, advice=f"set the label to {target.name}, here and on the live Cluster")
        cluster.set_label(_NAME_LABEL, target.name)
    return {"matchLabels": {_NAME_LABEL: target.name}}
