"""The roles, bindings and ServiceAccounts that a cluster gets, with those that ClusterResourceSets hold as text."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from krm_sdk import KrmError, KubeObject, Location, View, parse_objects
from krmkit.kube import CLUSTER_API_ADDONS
from krmkit.kube.data_keys import field_of, keys_of
from krmkit.kube.references import Index
from krmkit.model.cluster import Cluster
from krmkit.model.gap import Gap
from krmkit.model.resource import Resource
from krmkit.sops.data_keys import Unreadable, text_of

from .grants import EVERYWHERE, RBAC_GROUP, LazyLocation

_KINDS = {
    **dict.fromkeys(["Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"], RBAC_GROUP),
    "ServiceAccount": "",
}
# OpenShift serves the same objects in a group of its own.
_OPENSHIFT = "authorization.openshift.io"


class Applied(NamedTuple):
    item: KubeObject
    # The object itself, or the ConfigMap or Secret that holds its text.
    resource: Resource
    at: LazyLocation

    @property
    def namespace(self) -> str:
        """The namespace that it lands in. Empty for an object of the whole cluster."""
        if self.item.kind.startswith("Cluster"):
            return EVERYWHERE
        return (self.resource.namespace if self.item is self.resource.item else self.item.namespace) or "default"


class AppliedObjects(NamedTuple):
    objects: list[Applied]
    gaps: list[Gap]

    def of_kind(self, *kinds: str) -> list[Applied]:
        return [one for one in self.objects if one.item.kind in kinds]


def applied_objects(cluster: Cluster) -> AppliedObjects:
    resources = {one.item: one for one in cluster.resources}
    found = [Applied(item, one, LazyLocation.of(item)) for item, one in resources.items() if _is_wanted(item)]
    index, gaps = Index(resources), []
    for resource_set in index.of_kind("ClusterResourceSet", group=CLUSTER_API_ADDONS):
        for holder in (item for item in index.listed_by(resource_set) if item.kind in ("ConfigMap", "Secret")):
            try:
                found += _held_by(resources[holder])
            except (KrmError, Unreadable):
                gaps.append(
                    Gap(why="its manifests are encrypted or unreadable, and may grant access", at=holder.location)
                )
    return AppliedObjects(found, gaps)


def _is_wanted(item: KubeObject) -> bool:
    return item.kind in _KINDS and item.group in (_KINDS[item.kind], _OPENSHIFT)


def _held_by(holder: Resource) -> Iterator[Applied]:
    for field, is_base64 in filter(None, (field_of(holder.item, key) for key in keys_of(holder.item))):
        text = text_of(field, is_base64)
        for item in parse_objects(text, source="-") if "Role" in text or "ServiceAccount" in text else ():
            if _is_wanted(item):
                yield Applied(item, holder, _inside(field, item))


def _inside(field: View, item: KubeObject) -> LazyLocation:
    def locate(*path: str | int) -> Location:
        outer, inner = field.location, item.at(*path).location
        return replace(outer, field=f"{outer.field} > {inner}", inner_line=inner.line)

    return LazyLocation(locate)
