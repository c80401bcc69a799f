"""What each of a cluster's bindings grants, and to whom. Rules, `inventory` and `diff` all read this."""

from collections.abc import Iterator
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, View
from krmkit.model.cluster import Cluster
from krmkit.model.gap import Gap

from .applied import Applied, applied_objects
from .grants import LazyLocation, RoleRef, Subject
from .roles import PolicyRule, Roles


class Access(NamedTuple):
    """One subject of one binding. The first three fields say who holds which role, and where."""

    subject: Subject
    role: RoleRef
    # Empty for the whole cluster.
    namespace: str
    binding: Applied
    # The subject's entry in the binding.
    at: LazyLocation
    # The role's rules, or None if it is not known. A built-in role has only those that bear on `powers`.
    rules: frozenset[PolicyRule] | None
    # What makes the subject an administrator there. Empty if it is none.
    powers: tuple[str, ...]


class Granted(NamedTuple):
    access: list[Access]
    # The bindings, roles and manifests that could not be read.
    gaps: list[Gap]


def granted(cluster: Cluster) -> Granted:
    """Return what every binding grants. Call it as `cluster.once(granted)`."""
    applied, roles = cluster.once(applied_objects), cluster.once(Roles)
    found = Granted([], [*applied.gaps, *roles.gaps])
    for binding in applied.of_kind("RoleBinding", "ClusterRoleBinding"):
        try:
            found.access.extend(list(_access_of(binding, roles)))
        except KrmError:
            found.gaps.append(Gap(why="its role or its subjects cannot be read", at=binding.at.location))
    return found


def administrators(cluster: Cluster) -> list[Access]:
    """Return the access that makes its subject an administrator, of the cluster or of a namespace."""
    return [access for access in cluster.once(granted).access if access.powers]


def role_of(binding: KubeObject) -> RoleRef:
    # OpenShift's own bindings name no kind, and give a Role its namespace.
    kind = binding.get_str("roleRef", "kind") or ("Role" if binding.get("roleRef", "namespace") else "ClusterRole")
    return RoleRef(kind, binding.get_text("roleRef", "name") or "")


def subject_of(entry: View, namespace: str) -> Subject:
    """Return a binding's subject. A ServiceAccount with no namespace is in the binding's."""
    kind, name = entry.get_str("kind", default=""), entry.get_text("name") or ""
    return Subject(kind, name, (entry.get_text("namespace") or namespace) if kind == "ServiceAccount" else "")


def _access_of(binding: Applied, roles: Roles) -> Iterator[Access]:
    role, namespace = role_of(binding.item), binding.namespace
    rules = roles.rules_of(role, namespace)
    powers = roles.powers_of(rules or frozenset(), namespace)
    for number, entry in enumerate(binding.item.each("subjects")):
        at = binding.at.at("subjects", number)
        yield Access(subject_of(entry, namespace), role, namespace, binding, at, rules, powers)
