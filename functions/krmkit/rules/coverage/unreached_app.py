import os

from krmkit.kube import ARGO, FLUX_KUSTOMIZE
from krmkit.model.cluster import Repository
from krmkit.model.resource import Resource, Unit
from krmkit.root import is_under
from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.wording import listing

_ADVICE = "see what is listed as not covered; if nothing is, correct the path, or list the manifests"


@rule("coverage/unreached-app", severity="warning")
def unreached_app(cluster: Cluster) -> Found:
    """An app was declared, and not one of its objects was reached.

    An app is a Flux Kustomization or an Argo CD Application. This warns of one whose folder in the repository holds
    manifests that nothing read. An app from elsewhere is only listed as not covered, unless no app at all was reached.
    """
    if not (repository := cluster.repository) or not cluster.name:
        return
    names = {app: str(app.item.location) for app in cluster.resources if _is_app(app)}
    units = {app: repository.units_by_declaration.get(name, []) for app, name in names.items()}
    failed = [failure.about for one in repository.clusters for failure in one.failures]
    empty = [
        app
        for app, name in names.items()
        if not any(unit.resources for unit in units[app]) and not any(about.startswith(f"{name} ") for about in failed)
    ]
    unread = [path for path, is_reached in repository.manifests.items() if not is_reached] if empty else []
    local = {
        app: folder
        for app in empty
        for folder in _own_folders(app, units[app], repository)
        if any(is_under(path, folder) for path in unread)
    }
    for app, folder in local.items():
        problem = f"none of its objects was reached, though {folder} holds manifests"
        yield Finding(problem=problem, advice=_ADVICE, at=app.item.location)
    is_first = cluster.name == next(one.name for one in repository.clusters if one.resources) if empty else False
    if is_first and not (local or failed or any(map(_has_own_objects, repository.units))):
        problem = f"no object of any app was reached: {listing(app.item.name for app in empty)}"
        yield Finding(problem=problem, advice=_ADVICE, at=empty[0].item.location)


def _is_app(resource: Resource) -> bool:
    return resource.item.is_kind("Kustomization", group=FLUX_KUSTOMIZE) or resource.item.is_kind(
        "Application", group=ARGO
    )


def _has_own_objects(unit: Unit) -> bool:
    """Return whether the unit applies anything but a manager's own objects."""
    return any(one.item.group != ARGO and not one.item.group.endswith("fluxcd.io") for one in unit.resources) or any(
        one.item.kind == "HelmRelease" for one in unit.resources
    )


def _own_folders(app: Resource, units: list[Unit], repository: Repository) -> list[str]:
    """Return the app's folders in this repository, other than a chart's."""
    sources = [*app.item.find("spec.source"), *app.item.find("spec.sources.*")]
    own = (one for one in sources if one.has("path") and repository.is_own_url(one.get_text("repoURL") or ""))
    folders = [unit.folder for unit in units if not sources] + [
        os.path.normpath(one.get_text("path") or "") for one in own
    ]
    # Helm reads no manifest that lies beside a chart's templates.
    return [folder for folder in folders if not any(f"{folder}/Chart.yaml" in unit.files for unit in units)]
