"""The labels and the annotation that tie an object or a step to some clusters."""

from krm_sdk import KubeObject, Results, View

CLUSTER_LABELS = ("krmkit.dev/cluster", "cluster.x-k8s.io/cluster-name")
CLUSTER_SELECTOR = "krmkit.dev/cluster-selector"


def labelled_clusters(item: View) -> frozenset[str]:
    """The clusters that its labels name."""
    if isinstance(item, KubeObject):
        names = [item.label(key) for key in CLUSTER_LABELS] if item.may_contain(*CLUSTER_LABELS) else []
    else:
        names = [item.get_str("metadata", "labels", key) for key in CLUSTER_LABELS]
    return frozenset(name for name in names if name is not None)


def check_cluster_keys(item: View, results: Results) -> None:
    """Report a key that is nearly one of these: the item would go to every cluster."""
    meant = {"labels": CLUSTER_LABELS[0], "annotations": CLUSTER_SELECTOR}
    for field, right in meant.items():
        for key in item.keys("metadata", field):
            if key != right and key.lower().startswith("krmkit") and "cluster" in key.lower():
                other = "annotations" if "select" in key.lower() else "labels"
                results.error(f"did you mean the {other[:-1]} {meant[other]}?", item.at("metadata", field, key))
