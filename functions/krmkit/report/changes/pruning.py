"""Whether a manager deletes an object that has left the repository."""

from collections.abc import Callable

from krm_sdk import KubeObject
from krmkit.kube import FLUX_KUSTOMIZE
from krmkit.model.resource import Resource

_ARGO_FINALIZER = "resources-finalizer.argocd.argoproj.io"


def is_pruned(resource: Resource, today: Callable[[Resource], Resource | None]) -> bool:
    """Return whether the object is deleted from its cluster. `today` finds a declaration that remains."""
    item, declaration = resource.item, resource.unit.declared_by if resource.unit else None
    if maker := resource.made_from:
        policy = maker.item.get_text("spec", "syncPolicy", "applicationsSync")
        return policy not in ("create-only", "create-update") and bool(today(maker) or is_pruned(maker, today))
    if declaration is None:
        # Flux's bootstrap prunes its folder. Nothing deletes a declaration that was applied by hand.
        return resource.unit is not None and resource.unit.is_kustomized and not _is_kept_by_flux(item)
    remaining = today(declaration)
    spec = (remaining or declaration).item.at("spec")
    # Nothing prunes the declaration that applies itself.
    applies_itself = declaration.unit and resource.unit and declaration.unit.folder == resource.unit.folder
    if not remaining and ((applies_itself and not resource.release) or not is_pruned(declaration, today)):
        return False
    if resource.release:
        return item.annotation("helm.sh/resource-policy") != "keep" and "/crds/" not in resource.file
    if declaration.item.group == FLUX_KUSTOMIZE:
        policy = None if remaining else spec.get("deletionPolicy")
        prunes = spec.get("prune") is True if policy in (None, "MirrorPrune") else policy != "Orphan"
        return prunes and not _is_kept_by_flux(item) and bool(remaining or not spec.get("suspend"))
    if item.kind == "CustomResourceDefinition":
        return False
    options = (item.annotation("argocd.argoproj.io/sync-options") or "").replace(" ", "").split(",")
    if remaining:
        return spec.get("syncPolicy", "automated", "prune") is True and "Prune=false" not in options
    maker = declaration.made_from
    cascades = any(str(one).startswith(_ARGO_FINALIZER) for one in declaration.item.get_list("metadata", "finalizers"))
    cascades |= maker is not None and not maker.item.get("spec", "syncPolicy", "preserveResourcesOnDeletion")
    is_kept = "Delete=false" in options or item.annotation("helm.sh/resource-policy") == "keep"
    return cascades and not is_kept


def _is_kept_by_flux(item: KubeObject) -> bool:
    marks = {"prune": "disabled", "reconcile": "disabled", "ssa": "ignore"}
    return any(
        (item.get_text("metadata", place, f"{FLUX_KUSTOMIZE}/{key}") or "").lower() == value
        for place in ("labels", "annotations")
        for key, value in marks.items()
    )
