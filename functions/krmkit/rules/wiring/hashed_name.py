import re

from krm_sdk import KubeObject
from krmkit.kube import FLUX_HELM, FLUX_KUSTOMIZE
from krmkit.kube.kustomization import NAME_HASH
from krmkit.rules import Cluster, Finding, Found, attempt, rule

_LISTS = {
    (FLUX_HELM, "HelmRelease"): ("spec", "valuesFrom"),
    (FLUX_KUSTOMIZE, "Kustomization"): ("spec", "postBuild", "substituteFrom"),
}


@rule("wiring/hashed-name", severity="warning")
def hashed_name(cluster: Cluster) -> Found:
    """A `valuesFrom` or `substituteFrom` names a ConfigMap or Secret that kustomize has renamed with a hash.

    kustomize follows a name into these fields only with a `nameReference`, and never into another build. Flux then does
    not find the object. Turn the generator's hash off, or build the two together with a `nameReference`.
    """
    data = {(item.kind, item.namespace, item.name) for item in cluster.items if item.kind in ("Secret", "ConfigMap")}
    hashed = {
        (kind, space, found[1]): name for kind, space, name in data if (found := re.fullmatch(f"(.+){NAME_HASH}", name))
    }
    stale = {key: name for key, name in hashed.items() if key not in data}
    for item in cluster.items if stale else ():
        yield from attempt(_in(item, stale))


def _in(item: KubeObject, stale: dict[tuple[str, str, str], str]) -> Found:
    for entry in item.each(*path) if (path := _LISTS.get((item.group, item.kind))) else ():
        kind = entry.get_str("kind", default="")
        if name := stale.get((kind, item.namespace, entry.get_str("name", default=""))):
            advice = "turn its hash off, or build the two together with a nameReference for this field"
            yield Finding(
                problem=f"the build has renamed this {kind} to {name}", advice=advice, at=entry.at("name").location
            )
