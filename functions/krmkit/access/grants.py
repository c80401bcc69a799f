"""Subjects, roles and grants: who gets which role in which namespaces."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from krm_sdk import Location, View
from krmkit.kube.key_path import KeyPath

RBAC_GROUP = "rbac.authorization.k8s.io"
Everyone = Literal["system:authenticated", "system:unauthenticated", "system:anonymous", "system:serviceaccounts"]


class LazyLocation(NamedTuple):
    """A field whose line is looked up only when a message needs it, since that is slow."""

    locate: Callable[..., Location]
    path: KeyPath = ()

    @classmethod
    def of(cls, view: View) -> "LazyLocation":
        return cls(lambda *path: view.at(*path).location)

    def at(self, *path: str | int) -> "LazyLocation":
        return LazyLocation(self.locate, self.path + path)

    @property
    def location(self) -> Location:
        return self.locate(*self.path)


class Subject(NamedTuple):
    kind: str
    name: str
    namespace: str = ""


class RoleRef(NamedTuple):
    kind: str
    name: str


CLUSTER_ADMIN = RoleRef("ClusterRole", "cluster-admin")
# The namespace of a ClusterRoleBinding. No checked namespace is empty, so none can be taken for it.
EVERYWHERE = ""


class Member(NamedTuple):
    subject: Subject
    at: LazyLocation
    # Where the provider is defined whose prefix was added; None for a name that stands verbatim.
    via: LazyLocation | None = None


class Grant(NamedTuple):
    """A role for some members. Grants with the same `binding` name share one binding in each namespace."""

    binding: str
    role: RoleRef
    namespaces: list[str]
    members: list[Member]
    at: LazyLocation
    # The input that it came from, as KIND/NAME; empty for the step's own settings.
    source: str = ""
