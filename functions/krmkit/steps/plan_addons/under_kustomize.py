"""Allows for the name hashes and references that kustomize fills in after the functions have run."""

from krm_sdk import KubeObject, Results
from krmkit.kube.key_path import KeyPath
from krmkit.kube.names import previous_namespaces
from krmkit.steps.engine.caller import BUILD_ID

from .plan import Plan

_INTERNAL = "internal.config.kubernetes.io/"


def replace_sources_with_copies(sources: list[KubeObject], generated: list[KubeObject]) -> list[KubeObject]:
    """Give each copy its source's build annotations, and return the sources to remove as duplicates."""
    copies = {item.identity: item for item in generated}
    replaced = []
    for source in sources:
        if copy := copies.get(source.identity):
            kept = {
                key: text for key, text in source.annotations.items() if key.startswith(_INTERNAL) or key == BUILD_ID
            }
            copy.update({("metadata", "annotations", key): text for key, text in kept.items()})
            replaced.append(source)
    return replaced


def refuse_stale_references(plan: Plan, results: Results) -> None:
    """Report each reference to a renamed object in manifests that are embedded where kustomize cannot correct it."""
    originals = [item for planned in plan.addons for item in planned.originals]
    renamed = {old: item for item in originals for old in item.names[1:] if old != item.name}
    moved = {
        (old, item.name): item
        for item in originals
        if item.kind == "ServiceAccount"
        for old in previous_namespaces(item)
        if old and old != item.namespace
    }
    if not renamed and not moved:
        return
    for item in (item for planned in plan.addons for item in planned.workload):
        for leaf in item.leaves():
            if leaf.path[0] == "metadata" or not _is_reference(leaf.path):
                continue
            other = renamed.get(leaf.text)
            if other is None and leaf.path[0] == "subjects":
                other = moved.get((item.get_str(*leaf.path[:-1], "namespace", default=""), leaf.text))
            if other is not None:
                results.error(
                    f"kustomize renamed or moved {other.location}, but corrects this reference only after this step "
                    "has embedded it; build with `krmkit render`, or drop the prefix, suffix or namespace",
                    item.at(*leaf.path),
                )


def _is_reference(path: KeyPath) -> bool:
    above = next((key for key in reversed(path[:-1]) if isinstance(key, str)), "")
    holders = ("subjects", "configMap", "secret", "service", "imagePullSecrets")
    return str(path[-1]).endswith("Name") or (path[-1] == "name" and (above.endswith("Ref") or above in holders))
