"""What an Argo CD AppProject permits, by the rules of Argo CD's own `AppProject` type."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

from krm_sdk import KrmError, KubeObject, View, parse_objects
from krmkit.globs import matches_as_argo
from krmkit.kube import ARGO
from krmkit.kube.references import Index
from krmkit.model.cluster import Cluster, Repository
from krmkit.model.resource import Resource

from .server_files import UNFILLED

_IN_CLUSTER = "https://kubernetes.default.svc"
_SECRET_TYPE = "argocd.argoproj.io/secret-type"
# The type of Secret that adds to each field of the project that it names.
_SECRET_TYPES = {"sourceRepos": "repository", "destinations": "cluster"}


class Projects:
    """The AppProjects of all clusters, since an Application's destination may not be the one that holds its project."""

    def __init__(self, clusters: Sequence[Cluster]) -> None:
        self._index = Index(resource.item for cluster in clusters for resource in cluster.resources)
        self._cluster_of = {unit: cluster for cluster in clusters for unit in cluster.units}
        self._held: dict[str, list[tuple[Cluster, KubeObject]]] = {}
        for cluster in clusters:
            applied = [one.item for one in cluster.resources if one.item.is_kind("AppProject", group=ARGO)]
            names = {item.name for item in applied}
            for item in (*applied, *(item for item in _beside_entries(cluster) if item.name not in names)):
                self._held.setdefault(item.name, []).append((cluster, item))

    def named(self, name: str, application: Resource) -> list[KubeObject]:
        """Return the projects of this name beside the Application, or on any cluster if its own is not known."""
        unit = (application.made_from or application).unit
        home = self._cluster_of.get(unit) if unit else None
        return [item for cluster, item in self._held.get(name, ()) if home in (None, cluster)]

    def may_permit_more(self, name: str, key: str) -> bool:
        """Return whether something that was not read may add to this field of a project."""
        if self._has_global_projects or any(
            UNFILLED.search(str(item.get("spec", key))) for _, item in self._held[name]
        ):
            return True
        return key in _SECRET_TYPES and any(
            re.search(rf"{_SECRET_TYPE}\W+{_SECRET_TYPES[key]}", text) for text in self._scoped_secrets
        )

    def scopes_of(self, item: KubeObject) -> tuple[bool, ...]:
        """Return whether the object's kind is namespaced: both answers, if that is not known."""
        if (item.group, item.kind) in self._scopes:
            return (self._scopes[item.group, item.kind],)
        bare = KubeObject({"apiVersion": item.api_version, "kind": item.kind})
        return (False,) if item.is_cluster_scoped else (True,) if bare.is_namespaced else (True, False)

    @cached_property
    def _scopes(self) -> dict[tuple[str, str], bool]:
        scopes = {(ARGO, kind): True for kind in ("Application", "ApplicationSet", "AppProject")}
        for crd in self._index.of_kind("CustomResourceDefinition"):
            scopes[crd.get("spec", "group"), crd.get("spec", "names", "kind")] = crd.get("spec", "scope") != "Cluster"
        return scopes

    @cached_property
    def _has_global_projects(self) -> bool:
        return any(item.may_contain("globalProjects") for item in self._index.items)

    @cached_property
    def _scoped_secrets(self) -> list[str]:
        """The texts of the objects that may make a repository's or a cluster's Secret for one project."""
        texts = (item.to_yaml() for item in self._index.items if item.may_contain(_SECRET_TYPE))
        return [text for text in texts if re.search(r"(?m)\bproject\"?:|secretKey: project$|dataFrom", text)]


@lru_cache(maxsize=1)
def projects_of(repository: Repository) -> Projects:
    """Return a repository's projects, read once for all of its clusters."""
    return Projects(repository.clusters)


def _beside_entries(cluster: Cluster) -> Iterator[KubeObject]:
    """Yield the AppProjects that lie beside a root Application, and are applied by hand with it."""
    if (repository := cluster.repository) is None:
        return
    folders = {os.path.dirname(entry) for entry in cluster.entries if repository.root.is_file(entry)}
    for path in repository.files if folders else ():
        if os.path.dirname(path) in folders and path.endswith((".yaml", ".yml")):
            with suppress(KrmError):
                if b"AppProject" in (data := repository.root.read(path)):
                    yield from (
                        item for item in parse_objects(data, source=path) if item.is_kind("AppProject", group=ARGO)
                    )


def permits_source(project: KubeObject, url: str) -> bool:
    patterns = [str(pattern) for pattern in project.get_list("spec", "sourceRepos")]
    matched = {
        one: _matches("!" * _denies(one) + _normal(one.removeprefix("!")), _normal(url), "/") for one in patterns
    }
    return any(matched.values()) and all(matched[one] for one in patterns if _denies(one))


def permits_destination(project: KubeObject, destination: View, namespace: str) -> bool:
    """Return False only if the project forbids it whatever name or address the Application leaves unsaid."""
    name = destination.get_str("name") or None
    server = destination.get_str("server", default=_IN_CLUSTER * (name == "in-cluster")).rstrip("/") or None
    is_permitted = False
    for entry in project.each("spec", "destinations"):
        names, servers, spaces = (entry.get_text(key) or "" for key in ("name", "server", "namespace"))
        by_name, by_server = (_may_match(*pair) for pair in ((names, name), (servers, server)))
        in_namespace = _matches(spaces, namespace)
        if (by_name or by_server) and in_namespace:
            is_permitted = True
        elif (
            (_denies(names) and not by_name)
            or (_denies(servers) and not by_server and in_namespace)
            or (_denies(spaces) and not in_namespace and by_server and (server or servers == "*"))
        ):
            return False
    return is_permitted


def permits_kind(project: KubeObject, item: KubeObject, *, is_namespaced: bool) -> bool:
    def lists(key: str) -> bool:
        return any(
            _matches(entry.get_str("kind", default=""), item.kind)
            and _matches(entry.get_str("group", default=""), item.group)
            and (is_namespaced or _matches(entry.get_str("name") or "*", item.name))
            for entry in project.each("spec", key)
        )

    if not is_namespaced:
        return lists("clusterResourceWhitelist") and not lists("clusterResourceBlacklist")
    is_allowed = not project.get("spec", "namespaceResourceWhitelist") or lists("namespaceResourceWhitelist")
    return is_allowed and not lists("namespaceResourceBlacklist")


def _denies(pattern: str) -> bool:
    return pattern.startswith("!")


def _matches(pattern: str, value: str, separator: str = "") -> bool:
    return pattern == "*" or matches_as_argo(pattern.removeprefix("!"), value, separator) != _denies(pattern)


def _may_match(pattern: str, value: str | None) -> bool:
    return bool(pattern) if value is None else _matches(pattern, value)


def _normal(url: str) -> str:
    url = url.strip().lower()
    if re.fullmatch("[^/:]*@[^@]+", url):
        url = url.replace(":", "/", 1)
    return url.removesuffix(".git").removeprefix("ssh://")
