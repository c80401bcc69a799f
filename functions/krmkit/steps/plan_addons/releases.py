"""Finds what an addon selects that is already remote: a Flux object with a kubeConfig, and what it reads."""

from collections.abc import Iterator

from krm_sdk import KubeObject
from krmkit.kube import FOR_WORKLOAD_CLUSTER
from krmkit.kube.references import Index


def remote_releases(items: list[KubeObject]) -> list[KubeObject]:
    """They belong on the management cluster, where the kubeconfig is."""
    found = [item for item in items if item.group.endswith(".toolkit.fluxcd.io") and item.get("spec", "kubeConfig")]
    if not found:
        return []
    index, seen = Index(items), set(found)
    for item in found:
        for kind, name, namespace in _references(item):
            new = [other for other in index.find(kind, name, namespace or item.namespace) if other not in seen]
            seen.update(new)
            found += new
    return [item for item in items if item in seen]


def _references(item: KubeObject) -> Iterator[tuple[str, str, str | None]]:
    for view in item.walk("spec"):
        if view.field_path[1] not in FOR_WORKLOAD_CLUSTER and view.is_map() and (name := view.get_text("name")):
            field = str(view.field_path[-1]).lower()
            implied = "Secret" if field.endswith("secretref") else "ConfigMap" if field == "configmapref" else ""
            yield view.get_str("kind") or implied, name, view.get_str("namespace")
