"""Which objects make up a cluster: what its definition refers to, directly or not, and what names it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location
from krmkit.kube.cluster_labels import labelled_clusters
from krmkit.kube.references import Index

from .definitions import Definition, find_definitions, not_found

CLUSTER_API = "cluster.x-k8s.io"
# Objects that clusters are meant to have in common.
_COMMON = ("identityRef", "classRef")


class _Link(NamedTuple):
    kind: str
    name: str
    namespace: str = ""


def is_cluster_api(item: KubeObject) -> bool:
    """Whether its API group is Cluster API's own or a provider's."""
    return f".{item.group}".endswith(f".{CLUSTER_API}")


class Ownership:
    """Indexes a list once, so that each cluster costs only its own objects."""

    def __init__(self, items: Sequence[KubeObject]) -> None:
        self._items = items
        self._index = Index(items)

    @cached_property
    def _members(self) -> dict[str, list[KubeObject]]:
        """By the name of the cluster that they say they are part of."""
        found: dict[str, list[KubeObject]] = {}
        for item in self._items:
            if item.may_contain("clusterName") and isinstance(spec := item.get("spec"), dict) and "clusterName" in spec:
                found.setdefault(str(spec["clusterName"]), []).append(item)
            elif item.kind == "GardenerCluster":
                found.setdefault(item.get_str("spec", "shoot", "name") or item.name, []).append(item)
            elif is_cluster_api(item):
                for name in labelled_clusters(item):
                    found.setdefault(name, []).append(item)
        return found

    def parts_of(self, definition: Definition, *, common: bool = True) -> list[KubeObject]:
        """The definition comes first. Without `common`, a ClusterClass or a cloud identity is left out."""
        cluster = definition.item
        named = (item for name in definition.aliases for item in self._members.get(name, ()))
        # A workload may have a `clusterName` too, but not in the cluster's own namespace.
        nearby = (
            item
            for item in named
            if item.namespace == cluster.namespace
            or (is_cluster_api(item) and item.namespace in ("", cluster.namespace or "default"))
        )
        parts = list(dict.fromkeys([cluster, *nearby]))
        seen = set(parts)
        for part in parts:
            for link in _links(part.get("spec"), common):
                for item in self._index.find(link.kind, link.name, link.namespace or part.namespace):
                    if item not in seen and not find_definitions([item]):
                        seen.add(item)
                        parts.append(item)
        return parts


def items_of_cluster(items: list[KubeObject], name: str | None, at: Location) -> list[KubeObject]:
    """The items, without those that belong to other clusters than the named one."""
    if name is None:
        return items
    definitions = find_definitions(items)
    chosen = [definition for definition in definitions if definition.answers_to(name)]
    if not chosen and not any(name in labelled_clusters(item) for item in items):
        raise KrmError(not_found(name, definitions), at)
    # Two kinds can describe one cluster, as a Kyma Runtime and its Shoot do.
    kinds, names = {ours.item.kind for ours in chosen}, {alias for ours in chosen for alias in ours.aliases}
    chosen += [other for other in definitions if other.item.kind not in kinds and not names.isdisjoint(other.aliases)]
    names |= {name, *(alias for ours in chosen for alias in ours.aliases)}
    ownership = Ownership(items)
    theirs = {item for other in definitions if other not in chosen for item in ownership.parts_of(other)}
    theirs -= {item for ours in chosen for item in ownership.parts_of(ours)}
    return [item for item in items if item not in theirs and labelled_clusters(item) <= names]


def _links(value: object, common: bool, field: str = "") -> Iterator[_Link]:
    """Every reference in a spec, told by Kubernetes' conventions for naming fields, whatever the provider."""
    if isinstance(value, list):
        for entry in value:
            yield from _links(entry, common, field)
    elif isinstance(value, dict):
        if isinstance(name := value.get("name"), str) and (kind := value.get("kind") or _kind_named_by(field)):
            yield _Link(str(kind), name, str(value.get("namespace") or ""))
        if common and field == "topology" and isinstance(name := value.get("class"), str):
            yield _Link("ClusterClass", name, str(value.get("classNamespace") or ""))
        for key, below in value.items():
            if isinstance(below, str) and key.endswith("Name") and (kind := _kind_named_by(key.removesuffix("Name"))):
                yield _Link(kind, below)
            elif common or key not in _COMMON:
                yield from _links(below, common, key)


def _kind_named_by(field: str) -> str | None:
    """The kind behind a reference that states none. A `credentialsRef` and its like lead to a Secret."""
    subject = field.lower().removesuffix("s").removesuffix("ref")
    for kind in ("ConfigMap", "SecretBinding", "CredentialsBinding"):
        if subject.endswith(kind.lower()):
            return kind
    if field == "classRef":
        return "ClusterClass"
    return "Secret" if subject.endswith(("secret", "sshkey")) or field.endswith(("Ref", "Refs")) else None
