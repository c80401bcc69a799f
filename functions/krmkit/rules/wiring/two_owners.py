from krmkit.kube import FLUX_KUSTOMIZE
from krmkit.model.resource import Resource
from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.sops import is_encrypted
from krmkit.wiring.known import Known
from krmkit.wiring.reference import UNKNOWN, text_at

# A Namespace is often declared wherever it is needed. `wiring/declared-twice` judges the others.
_EXEMPT = ("Namespace", "Kustomization", "Application", "ApplicationSet")
# With one of these, a unit is told to share the object or to leave it alone.
_SHARING = ("kustomize.toolkit.fluxcd.io/ssa", "ServerSideApply=true", "argocd.argoproj.io/hook", "helm.sh/hook")


@rule("wiring/two-owners", severity="error")
def two_owners(cluster: Cluster) -> Found:
    """Two units apply the same object.

    If the two differ, each overwrites the other in turn. That is an error under Flux, which does so in silence. If they
    are alike it is a warning: removing either one can prune the object. Rename one, or apply it from one unit only.

    A Namespace may be declared twice, and so may an object that is annotated for server-side merging.
    """
    copies: dict[tuple[str, ...], list[Resource]] = {}
    for resource in () if cluster.is_unknown else cluster.once(Known).held:
        item, namespace = resource.item, resource.namespace
        is_placed = (namespace or not item.is_namespaced) and item.name and not UNKNOWN.search(item.name + namespace)
        # Helm leaves a CRD alone if it is there already.
        is_owned = not (resource.lacks_values or (resource.chart and item.kind == "CustomResourceDefinition"))
        if resource.unit and resource.unit.declared_by and is_placed and item.kind not in _EXEMPT and is_owned:
            # Kubeconfigs of one name in two namespaces lead to two clusters.
            through = resource.unit.declared_by.item.namespace if resource.unit.cluster else ""
            copies.setdefault((through, item.group, item.kind, namespace, item.name), []).append(resource)
    for same in copies.values():
        if len(same) > 1 and not any(one.item.may_contain(*_SHARING) for one in same):
            yield from _judge(same)


def _judge(same: list[Resource]) -> Found:
    owners = {one: one.unit.declared_by.item for one in same if one.unit and one.unit.declared_by}
    first, *others = [one for one in same if text_at(owners[one], "spec", "suspend") != "true"] or same[:1]
    for other in (one for one in others if owners[one].identity != owners[first].identity):
        differs = _body(first) != _body(other) and not (is_encrypted(first.item) or is_encrypted(other.item))
        is_flux = owners[first].group == owners[other].group == FLUX_KUSTOMIZE
        yield Finding(
            problem=f"{owners[first].location} applies this object too{', with other contents' * differs}",
            advice=f"rename it, or apply it from one unit only; the other copy is in {first.file}",
            at=other.item.location,
            resource=other,
            severity="error" if differs and is_flux else "warning",
        )


def _body(resource: Resource) -> dict[str, object]:
    fields = resource.item.get_map().items()
    return {
        key: value for key, value in fields if key not in ("apiVersion", "metadata") and value not in (None, {}, [])
    }
