"""Finds the objects that make up a cluster: those that its definition refers to, and those that name it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location
from krmkit.kube import CLUSTER_API, FOR_WORKLOAD_CLUSTER
from krmkit.kube.cluster_labels import labelled_clusters
from krmkit.kube.labels import LabelMatcher, read_selector
from krmkit.kube.references import SECRET_MAKERS, Index, secret_made_by

from .cluster_api import is_cluster_api
from .definitions import Definition, find_definitions, is_definition, not_found
from .label_index import LabelIndex

# Objects that clusters are meant to have in common.
_COMMON = ("identityRef", "classRef")
# Cluster API finds these Secrets by their name alone: the cluster's, and one of these.
_SECRET_PURPOSES = ("ca", "etcd", "proxy", "sa", "apiserver-etcd-client", "kubeconfig")
_DEPLOYING = ("HelmRelease", "Kustomization")


class Link(NamedTuple):
    """A reference, with the namespace in which it is looked up."""

    kind: str
    name: str
    namespace: str = ""


def link_to(item: KubeObject) -> Link:
    return Link(item.kind, item.name, item.namespace or "default")


def named_cluster(item: KubeObject) -> str | None:
    """Return the cluster that an object's spec names."""
    if item.may_contain("clusterName") and item.is_map("spec") and (name := item.get("spec", "clusterName")):
        return str(name)
    if item.kind == "GardenerCluster":
        return item.get_str("spec", "shoot", "name") or item.name
    return None


def deployed_to(item: KubeObject) -> str | None:
    """Return the Cluster API cluster whose kubeconfig a Flux object uses."""
    if item.kind in _DEPLOYING and item.may_contain("-kubeconfig"):
        secret = item.get_str("spec", "kubeConfig", "secretRef", "name", default="")
        return secret.removesuffix("-kubeconfig") if secret.endswith("-kubeconfig") else None
    return None


def is_beside(item: KubeObject, cluster: KubeObject) -> bool:
    """Return whether the object is in the cluster's namespace. A workload elsewhere may have a `clusterName` too."""
    if is_cluster_api(item):
        return item.namespace in ("", cluster.namespace or "default")
    return item.namespace == cluster.namespace


class Ownership:
    """Indexes a list once, so that each cluster costs only its own objects."""

    def __init__(self, items: Sequence[KubeObject]) -> None:
        self._items = items
        self._index = Index(items)
        self._links: dict[tuple[KubeObject, bool], list[Link]] = {}
        self._targets: dict[Link, dict[str | None, list[KubeObject]]] = {}

    @cached_property
    def _members(self) -> dict[str, list[KubeObject]]:
        """The objects that name or select each cluster, by the cluster's name."""
        found: dict[str, list[KubeObject]] = {}
        clusters = None
        for item in self._items:
            names: Iterable[str] = ()
            if (name := named_cluster(item)) is not None or (name := deployed_to(item)) is not None:
                names = [name]
            elif is_cluster_api(item) and not (names := labelled_clusters(item)) and (selector := _selector_of(item)):
                clusters = clusters or LabelIndex(find_definitions(self._index.of_kind("Cluster", group=CLUSTER_API)))
                names = clusters.matching(selector)
            for name in names:
                found.setdefault(name, []).append(item)
        return found

    @cached_property
    def _read_by_all(self) -> set[Link]:
        """The references of the Flux objects that deploy to no particular cluster."""
        items = (item for kind in _DEPLOYING for item in self._index.of_kind(kind))
        return {link for item in items if not deployed_to(item) for link in _flux_links(item)}

    @cached_property
    def _secret_makers(self) -> dict[tuple[str, str], list[KubeObject]]:
        """The objects that a controller turns into a Secret, by that Secret's namespace and name."""
        found: dict[tuple[str, str], list[KubeObject]] = {}
        for item in (item for kind in SECRET_MAKERS if kind != "Secret" for item in self._index.of_kind(kind)):
            found.setdefault((item.namespace, secret_made_by(item)), []).append(item)
        return found

    @cached_property
    def _kinds(self) -> dict[str, str]:
        """The providers' kinds, by the name of a field that refers to one, in lower case."""
        return {f"{item.kind.lower()}ref": item.kind for item in self._items if is_cluster_api(item)}

    def parts_of(self, definition: Definition, *, common: bool = True) -> list[KubeObject]:
        """Return the definition and the objects that belong to it.

        Without `common`, this leaves out a ClusterClass, a cloud identity and whatever has just a label: a plan puts
        the rest in a folder of its own, and an object that joined them would be pruned from the folder that it left.
        """
        cluster, aliases = definition.item, definition.aliases
        named = (item for name in aliases for item in self._members.get(name, ()) if is_beside(item, cluster))
        return self._with_targets(
            [cluster, *(item for item in named if common or named_cluster(item))], aliases, common
        )

    def releases_among(self, parts: list[KubeObject], definition: Definition) -> set[KubeObject]:
        """Return the cluster's Flux objects, with the parts that only they refer to."""
        if not (releases := [part for part in parts if deployed_to(part)]):
            return set()
        brought = set(self._with_targets(releases, definition.aliases, True))
        return brought.difference(
            self._with_targets([part for part in parts if part not in brought], definition.aliases, True)
        )

    def _with_targets(self, start: list[KubeObject], aliases: list[str], common: bool) -> list[KubeObject]:
        parts = list(dict.fromkeys(start))
        seen = set(parts)
        for part in parts:
            for link in self.links_from(part, common=common):
                targets = self._targets_of(link)
                for item in (item for name in (None, *aliases) for item in targets.get(name, ())):
                    if item not in seen:
                        seen.add(item)
                        parts.append(item)
        return parts

    def links_from(self, part: KubeObject, *, common: bool = True) -> list[Link]:
        """Return an object's references, whether or not the list has their targets."""
        if (part, common) not in self._links:
            kinds = self._kinds if common else {}
            if deployed_to(part):
                found = [link for link in _flux_links(part) if link not in self._read_by_all]
            else:
                found = list(_links(part.get("spec"), common, kinds))
            if part.is_kind("Cluster", group=CLUSTER_API):
                found += [Link("Secret", f"{part.name}-{purpose}") for purpose in _SECRET_PURPOSES]
            self._links[part, common] = [link._replace(namespace=link.namespace or part.namespace) for link in found]
        return self._links[part, common]

    def _targets_of(self, link: Link) -> dict[str | None, list[KubeObject]]:
        """Return the objects that a reference leads to, by the cluster that they are labelled for, if any."""
        if link not in self._targets:
            targets = self._targets[link] = {}
            makers = self._secret_makers.get((link.namespace, link.name), []) if link.kind == "Secret" else []
            for item in self._index.find(*link) + makers:
                # A cluster with no namespace does not own an addon's Secret of the same name in kube-system.
                is_near = link.namespace or item.namespace in ("", "default") or is_cluster_api(item)
                if is_near and not is_definition(item):
                    for name in labelled_clusters(item) or [None]:
                        targets.setdefault(name, []).append(item)
        return self._targets[link]


def _selector_of(item: KubeObject) -> LabelMatcher | None:
    """Return the cluster selector of a ClusterResourceSet or a HelmChartProxy."""
    with suppress(KrmError):
        field = item.at("spec", "clusterSelector")
        if item.may_contain("clusterSelector") and (selector := read_selector(field)).requirements:
            return selector
    return None


def items_of_cluster(items: list[KubeObject], name: str | None, at: Location) -> list[KubeObject]:
    """Return the items, without those that belong to other clusters than the named one."""
    if name is None:
        return items
    definitions = find_definitions(items)
    chosen = [definition for definition in definitions if definition.answers_to(name)]
    if not chosen and not any(name in labelled_clusters(item) for item in items):
        raise not_found(name, definitions, at)
    # Two kinds can describe one cluster, as a Kyma Runtime and its Shoot do.
    kinds, names = {ours.item.kind for ours in chosen}, {alias for ours in chosen for alias in ours.aliases}
    chosen += [other for other in definitions if other.item.kind not in kinds and not names.isdisjoint(other.aliases)]
    names |= {name, *(alias for ours in chosen for alias in ours.aliases)}
    ownership = Ownership(items)
    theirs = {item for other in definitions if other not in chosen for item in ownership.parts_of(other)}
    theirs -= {item for ours in chosen for item in ownership.parts_of(ours)}
    return [item for item in items if item not in theirs and labelled_clusters(item) <= names]


def _flux_links(item: KubeObject) -> list[Link]:
    """Return a Flux object's references, without its GitRepository, which is most often the whole fleet's."""
    spec = {key: value for key, value in item.get_map("spec").items() if key not in FOR_WORKLOAD_CLUSTER}
    links = (link for link in _links(spec, True, {}) if link.kind != "GitRepository")
    return [link._replace(namespace=link.namespace or item.namespace) for link in links]


def _links(value: object, common: bool, kinds: Mapping[str, str], field: str = "") -> Iterator[Link]:
    """Yield every reference in a spec, recognised by Kubernetes' conventions for naming fields."""
    if isinstance(value, list):
        for entry in value:
            yield from _links(entry, common, kinds, field)
    elif isinstance(value, dict):
        if field == "variables" and "value" in value:
            # A topology's variable, which its class puts into some field.
            value = {str(value.get("name")): value["value"]}
        kind = value.get("kind") or kinds.get(field.lower()) or _kind_named_by(field)
        if isinstance(name := value.get("name"), str) and kind:
            yield Link(str(kind), name, str(value.get("namespace") or ""))
        if common and field == "topology" and isinstance(name := value.get("class"), str):
            yield Link("ClusterClass", name, str(value.get("classNamespace") or ""))
        for key, below in value.items():
            if isinstance(below, str) and key.endswith("Name") and (kind := _kind_named_by(key.removesuffix("Name"))):
                yield Link(kind, below)
            elif common or key not in _COMMON:
                yield from _links(below, common, kinds, key)


def _kind_named_by(field: str) -> str | None:
    """Return the kind that a field's name implies. A `credentialsRef` and its like lead to a Secret."""
    subject = field.lower().removesuffix("s").removesuffix("ref")
    for kind in ("ConfigMap", "SecretBinding", "CredentialsBinding"):
        if subject.endswith(kind.lower()):
            return kind
    if field == "classRef":
        return "ClusterClass"
    return "Secret" if subject.endswith(("secret", "sshkey")) or field.endswith(("Ref", "Refs")) else None
