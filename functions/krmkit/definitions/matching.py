"""Tells whether a step is for a cluster."""

from collections.abc import Iterable, Mapping, Set

from krm_sdk import View
from krmkit.kube.cluster_labels import CLUSTER_LABELS
from krmkit.kube.labels import parse_selector


def is_for_cluster(name: str, labels: Mapping[str, str], claims: Set[str], selectors: Iterable[View]) -> bool:
    """Return whether a step's cluster labels, which are its `claims`, and its selectors all fit this cluster."""
    own = {**labels, CLUSTER_LABELS[0]: name}
    return claims <= {name} and all(parse_selector(one.get_str(default=""), one).matches(own) for one in selectors)
