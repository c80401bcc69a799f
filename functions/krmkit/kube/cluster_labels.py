"""The labels and the annotation that tie an object or a step to some clusters."""

import re
from functools import lru_cache

from krm_sdk import KubeObject, Results, View

CLUSTER_LABELS = ("krmkit.dev/cluster", "cluster.x-k8s.io/cluster-name")
CLUSTER_SELECTOR = "krmkit.dev/cluster-selector"
_FIELDS = {**dict.fromkeys(CLUSTER_LABELS, "labels"), CLUSTER_SELECTOR: "annotations"}


def labelled_clusters(item: View) -> frozenset[str]:
    """Return the clusters that the object's labels name."""
    if isinstance(item, KubeObject):
        names = [item.label(key) for key in CLUSTER_LABELS] if item.may_contain(*CLUSTER_LABELS) else []
    else:
        names = [item.get_str("metadata", "labels", key) for key in CLUSTER_LABELS]
    return frozenset(name for name in names if name is not None)


def check_cluster_keys(item: View, results: Results, among: tuple[str, ...] = tuple(_FIELDS)) -> None:
    """Report a cluster label or selector that is misspelt or misplaced, which would send the item to all clusters."""
    for field in ("labels", "annotations"):
        for key in item.keys("metadata", field):
            meant = _meant_by(key)
            if meant in among and not item.has("metadata", _FIELDS[meant], meant):
                results.error(f"did you mean the {_FIELDS[meant][:-1]} {meant}?", item.at("metadata", field, key))
    for field in item.keys("metadata"):
        if field not in ("labels", "annotations"):
            for key in (field, *(item.keys("metadata", field) if item.is_map("metadata", field) else ())):
                if (meant := _meant_by(key)) in among:
                    problem = f"{key} counts only under metadata.{_FIELDS[meant]}"
                    results.error(f"{problem}; move it there", item.at("metadata", field))
    selector = item.at("metadata", "annotations", CLUSTER_SELECTOR)
    if selector.has() and selector.get() is None:
        results.error("this selector is empty; write one such as env=prod, or remove it", selector)


@lru_cache(maxsize=4096)
def _meant_by(key: str) -> str:
    letters = re.sub("[^a-z0-9]", "", key.lower())
    if letters in ("clusterxk8sioclustername", "clusterk8sioclustername", "clusterxk8siocluster"):
        return CLUSTER_LABELS[1]
    if letters.startswith("krmkit") and "cluster" in letters:
        return CLUSTER_SELECTOR if "sel" in letters else CLUSTER_LABELS[0]
    # Few keys are near enough to be worth difflib's import.
    if len(set("clustr") - set(key.lower().partition("/")[2])) > 1 or not ("krm" in letters or "kit" in letters):
        return ""
    from difflib import get_close_matches

    return "".join(get_close_matches(key.lower(), [CLUSTER_LABELS[0], CLUSTER_SELECTOR], n=1, cutoff=0.88))
