from krmkit.kube import ARGO, KUSTOMIZE
from krmkit.rules import Cluster, Finding, Found, rule


@rule("build/applied-kustomization", severity="error")
def applied_kustomization(cluster: Cluster) -> Found:
    """An Application applies a kustomization file as if it were an object.

    Argo CD reads a folder as plain files if the source sets `directory`, and then builds no kustomization in it or
    below it. No cluster has that kind, so the sync fails. Remove `directory`, or exclude the file.
    """
    for unit in cluster.units:
        if unit.declared_by and unit.declared_by.item.group == ARGO and not unit.is_kustomized:
            for resource in (one for one in unit.resources if one.item.group == KUSTOMIZE):
                yield Finding(
                    problem="Argo CD reads this folder as plain files, and fails to apply this file as an object",
                    advice="remove `directory` from the Application's source, or list the file in `directory.exclude`",
                    at=resource.item.at("kind").location,
                )
