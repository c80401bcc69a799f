"""Moves out of wave 0 the user's objects that cannot be healthy until the cluster exists."""

from krm_sdk import KubeObject, Results

from ..plan import Plan

WAVE = "argocd.argoproj.io/sync-wave"
# Cluster API writes these Secrets, under the cluster's name.
_SECRET_SUFFIXES = ("kubeconfig", "user-kubeconfig", "ca", "etcd", "sa", "proxy")
# Argo CD judges no health for these, so no wave waits for them.
_INERT_GROUPS = ("", "rbac.authorization.k8s.io")


def postpone_cluster_readers(
    plan: Plan, cluster_wave: int, last_wave: int, results: Results
) -> dict[KubeObject, dict[str, str]]:
    """Return a later sync wave for each object that needs the cluster or its Secrets, directly or through another."""
    own = set(plan.target.objects)
    names = {f"{plan.target.name}-{suffix}" for suffix in _SECRET_SUFFIXES}
    if gardener := plan.target.gardener_cluster:
        names.add(gardener.get_str("spec", "kubeconfig", "secret", "name", default=""))
    names -= {"", *(item.name for item in plan.others if item.kind == "Secret")}
    late: list[KubeObject] = [gardener] if gardener and gardener in plan.others else []
    readers: dict[str, list[KubeObject]] = {}
    for item in plan.others:
        if item in own or item.group in _INERT_GROUPS or item.kind == "CustomResourceDefinition":
            continue
        if item.kind == "ClusterResourceSet" or item.has("spec", "clusterSelector"):
            late.append(item)
        for leaf in item.leaves("spec"):
            readers.setdefault(leaf.text.rpartition("/")[2], []).append(item)
    late += [item for name in sorted(names) for item in readers.pop(name, ())]
    for item in late:
        # The wait passes to whatever reads the Secret that it makes, and from an Issuer to its Certificates.
        made = item.get_str("spec", "target", "name") or item.get_str("spec", "secretName")
        for name in filter(None, [made, item.name if item.kind.endswith(("Issuer", "ExternalSecret")) else None]):
            late += readers.pop(name, ()) if name != plan.target.name else ()

    annotations = {}
    for item in dict.fromkeys(late):
        stated = item.annotation(WAVE)
        if stated is None:
            # Pods and Flux's objects may need the addons too. The rest may be what registers the cluster for them.
            needs_addons = item.group in ("apps", "batch") or item.group.endswith("fluxcd.io")
            annotations[item] = {WAVE: str(last_wave if needs_addons else cluster_wave + 1)}
        elif not stated.isdecimal() or int(stated) < cluster_wave:
            problem = "this object is not healthy until the cluster exists, and the cluster would wait for it for ever"
            at = item.at("metadata", "annotations", WAVE)
            results.error(f"{problem}; remove its wave, or set {cluster_wave + 1}", at)
    return annotations
