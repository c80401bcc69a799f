from collections.abc import Iterator

from krm_sdk import KubeObject, View
from krmkit.access.projects import Projects, permits_destination, permits_kind, permits_source, projects_of
from krmkit.access.server_files import UNFILLED
from krmkit.kube import ARGO
from krmkit.model.finding import unless_malformed
from krmkit.model.resource import Resource
from krmkit.rules import Cluster, Finding, Found, Gap, rule


@rule("access/project-forbids", severity="error")
def project_forbids(cluster: Cluster) -> Found:
    """An AppProject does not permit its Application's source, its destination, or one of its objects.

    Argo CD refuses to sync the Application. Each object's own namespace must be among the project's `destinations`,
    as `argocd` must be for a child Application. A kind of the whole cluster must be in `clusterResourceWhitelist`.

    Global projects, and repositories or clusters whose Secret names the project, permit more. Where the repository
    has one of those, the finding is listed as not covered. If they are set up by hand, excuse it.
    """
    applications = [one for one in cluster.resources if one.item.is_kind("Application", group=ARGO)]
    if not (applications and cluster.repository):
        return
    projects = projects_of(cluster.repository)
    built: dict[Resource | None, list[Resource]] = {}
    for unit in cluster.units:
        built.setdefault(unit.declared_by, []).extend(unit.resources)
    for application in applications:
        yield from unless_malformed(_judge(application, built.get(application, []), projects, cluster))


def _judge(application: Resource, objects: list[Resource], projects: Projects, cluster: Cluster) -> Found:
    field = application.item.at("spec", "project")
    name = field.get_text() or "default"
    if not (candidates := projects.named(name, application)):
        if name != "default":
            yield Gap(why="its AppProject is not among the objects that were built", at=field.location)
        return
    cluster.note_checked("access")
    # Of several projects that it may be in, all must refuse.
    first, *others = (dict(_refusals(one, application.item, objects, projects)) for one in candidates)
    for (what, key), place in first.items():
        if UNFILLED.search(what) or not all((what, key) in other for other in others):
            continue
        if projects.may_permit_more(name, key):
            why = "its AppProject does not permit all that it needs, but a variable, a global project or a Secret may"
            yield Gap(why=why, at=field.location)
        else:
            problem = f"the AppProject {name} does not permit {what}"
            yield Finding(problem=problem, advice=f"correct this, or the project's {key}", at=place.location)


def _refusals(
    project: KubeObject, application: KubeObject, objects: list[Resource], projects: Projects
) -> Iterator[tuple[tuple[str, str], View]]:
    """Yield what is refused with the project's field that decides it, and one place that asks for it."""
    for source in application.each("spec", "sources") or [application.at("spec", "source")]:
        if (url := source.get_str("repoURL")) and not permits_source(project, url):
            yield (f"the source {url}", "sourceRepos"), source.at("repoURL")
    destination = application.at("spec", "destination")
    target, own = destination.get_str("name") or destination.get_str("server"), destination.get_text("namespace") or ""
    spaces: dict[str, View] = {own: destination}
    for resource in (one for one in objects if not (one.lacks_values or _is_left_out(one.item))):
        item, scopes = resource.item, projects.scopes_of(resource.item)
        if not any(permits_kind(project, item, is_namespaced=scope) for scope in scopes):
            key = f"{'namespace' if scopes[0] else 'cluster'}ResourceWhitelist or Blacklist"
            yield (f"the kind {item.kind}", key), item.at("kind")
        if scopes == (True,):
            spaces.setdefault(resource.namespace, item.at("metadata", "namespace"))
    for namespace, place in spaces.items():
        if not permits_destination(project, destination, namespace):
            what = f"the namespace {namespace}" if namespace else "a destination with no namespace"
            yield (f"{what} on {target}", "destinations"), place


def _is_left_out(item: KubeObject) -> bool:
    hooks = (item.annotation(key) or "" for key in ("argocd.argoproj.io/hook", "helm.sh/hook"))
    return item.may_contain("/hook") and any(hook == "Skip" or hook.startswith("test") for hook in hooks)
