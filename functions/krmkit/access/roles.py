"""What a role allows, after aggregation, and whether that makes its holder an administrator."""

from collections.abc import Mapping
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject
from krmkit.kube.labels import LabelMatcher, Requirement, read_selector
from krmkit.model.cluster import Cluster
from krmkit.model.gap import Gap

from .applied import applied_objects
from .grants import EVERYWHERE, RBAC_GROUP, RoleRef
from .server_files import UNFILLED


class Request(NamedTuple):
    verb: str
    group: str
    resource: str
    name: str = ""


class PolicyRule(NamedTuple):
    verbs: tuple[str, ...]
    groups: tuple[str, ...]
    resources: tuple[str, ...]
    names: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()

    def allows(self, request: Request) -> bool:
        listed = zip((self.verbs, self.groups, self.resources), request[:3], strict=True)
        is_named = not self.names or request.name in self.names
        return is_named and all("*" in values or value in values for values, value in listed)


class Role(NamedTuple):
    rules: frozenset[PolicyRule] = frozenset()
    labels: Mapping[str, str] = {}
    # The ClusterRoles that these select replace its own rules.
    selectors: tuple[LabelMatcher, ...] = ()


_IMPERSONATE_ACCOUNTS = Request("impersonate", "", "serviceaccounts")
_CREATE_BINDINGS = Request("create", RBAC_GROUP, "rolebindings")
# Each power, with the requests of which any one shows it.
_IN_A_NAMESPACE = {
    "wildcard": [Request(verb, "*", "*") for verb in ("create", "update", "patch")],
    "bind": [
        Request("bind", RBAC_GROUP, "roles"),
        *(Request("bind", RBAC_GROUP, "clusterroles", name) for name in ("cluster-admin", "admin")),
    ],
    "escalate": [Request("escalate", RBAC_GROUP, "roles")],
}
_IN_THE_CLUSTER = _IN_A_NAMESPACE | {
    "escalate": [Request("escalate", RBAC_GROUP, kind) for kind in ("roles", "clusterroles")],
    "impersonate": [
        Request("impersonate", "", "users"),
        Request("impersonate", "", "groups", "system:masters"),
        _IMPERSONATE_ACCOUNTS,
    ],
}


def _built_in(*requests: Request, into: str = "", gathers: str = "") -> Role:
    label = f"{RBAC_GROUP}/aggregate-to-"
    return Role(
        frozenset(PolicyRule((one.verb,), (one.group,), (one.resource,)) for one in requests),
        {"kubernetes.io/bootstrapping": "rbac-defaults"} | ({label + into: "true"} if into else {}),
        (LabelMatcher((Requirement(label + gathers, "In", ("true",)),)),) if gathers else (),
    )


# Kubernetes' own ClusterRoles, with only the rules that `_powers_of` asks about. Its other `system:` roles have none.
_BUILT_IN = {
    "cluster-admin": _built_in(Request("*", "*", "*")),
    "admin": _built_in(gathers="admin"),
    "edit": _built_in(gathers="edit", into="admin"),
    "view": _built_in(gathers="view", into="edit"),
    "system:aggregate-to-admin": _built_in(_CREATE_BINDINGS, into="admin"),
    "system:aggregate-to-edit": _built_in(_IMPERSONATE_ACCOUNTS, into="edit"),
    "system:controller:clusterrole-aggregation-controller": _built_in(Request("escalate", RBAC_GROUP, "clusterroles")),
    "system:controller:generic-garbage-collector": _built_in(Request("patch", "*", "*")),
}
_BUILT_IN_ROLE = ("kube-system", "extension-apiserver-authentication-reader")


def _powers_of(rules: frozenset[PolicyRule], namespace: str) -> tuple[str, ...]:
    """Return what makes these rules an administrator's there: wildcard, admin, bind, escalate or impersonate."""

    def allows(request: Request) -> bool:
        return any(rule.allows(request) for rule in rules)

    table = _IN_THE_CLUSTER if namespace == EVERYWHERE else _IN_A_NAMESPACE
    found = [power for power, requests in table.items() if any(map(allows, requests))]
    if "wildcard" in found:
        return ("wildcard",)
    return (*["admin"] * (allows(_CREATE_BINDINGS) and allows(_IMPERSONATE_ACCOUNTS)), *found)


class Roles:
    """A cluster's roles: those that it is given, and Kubernetes' own."""

    def __init__(self, cluster: Cluster) -> None:
        self._roles = {(EVERYWHERE, name): role for name, role in _BUILT_IN.items()} | {_BUILT_IN_ROLE: Role()}
        self.gaps: list[Gap] = []
        for one in cluster.once(applied_objects).of_kind("Role", "ClusterRole"):
            role, key = _read_role(one.item), (one.namespace, one.item.name)
            if role is None or any(UNFILLED.search(str(rule[:3])) for rule in role.rules):
                self.gaps.append(Gap(why="its rules are encrypted, unfilled or malformed", at=one.at.location))
            role = role or Role()
            if earlier := self._roles.get(key):
                # Either copy may be applied last, and the API server restores what its own roles lose.
                labels = {**earlier.labels, **role.labels}
                role = Role(earlier.rules | role.rules, labels, earlier.selectors + role.selectors)
            self._roles[key] = role
        self._rules: dict[tuple[str, str], frozenset[PolicyRule]] = {}

    def has(self, role: RoleRef, namespace: str) -> bool:
        return _key(role, namespace) in self._roles or role.name.startswith("system:")

    def rules_of(self, role: RoleRef, namespace: str) -> frozenset[PolicyRule] | None:
        """Return the rules of the role that a binding in this namespace names, or None if there is no such role."""
        if (key := _key(role, namespace)) not in self._roles:
            return frozenset() if self.has(role, namespace) else None
        if key not in self._rules:
            reached = [key]
            for selectors in (self._roles[one].selectors for one in reached):
                reached += [one for one in self._selected(selectors) if one not in reached]
            roles = (self._roles[one] for one in reached)
            self._rules[key] = frozenset(rule for role in roles if not role.selectors for rule in role.rules)
        return self._rules[key]

    def powers_of(self, rules: frozenset[PolicyRule], namespace: str) -> tuple[str, ...]:
        """Return the rules' powers. Leave to bind one of the repository's roles counts if that role has any."""
        named = {name for rule in rules if {"bind", "*"} & {*rule.verbs} for name in rule.names} - _BUILT_IN.keys()
        bindable = (
            self.rules_of(RoleRef(kind, name), namespace)
            for name in named
            for kind in ("Role", "ClusterRole")
            if any(rule.allows(Request("bind", RBAC_GROUP, f"{kind.lower()}s", name)) for rule in rules)
        )
        can_bind = any(_powers_of(other or frozenset(), namespace) for other in bindable)
        return _powers_of(rules, namespace) or ("bind",) * can_bind

    def _selected(self, selectors: tuple[LabelMatcher, ...]) -> list[tuple[str, str]]:
        candidates = (key for key in self._roles if key[0] == EVERYWHERE) if selectors else ()
        return [key for key in candidates if any(one.matches(self._roles[key].labels) for one in selectors)]


def _key(role: RoleRef, namespace: str) -> tuple[str, str]:
    return namespace if role.kind == "Role" else EVERYWHERE, role.name


def _read_role(item: KubeObject) -> Role | None:
    fields = ("verbs", "apiGroups", "resources", "resourceNames", "nonResourceURLs")
    try:
        rules = frozenset(
            PolicyRule(*(tuple(str(value or "") for value in rule.get_list(field)) for field in fields))
            for rule in item.each("rules")
        )
        selectors = tuple(map(read_selector, item.each("aggregationRule", "clusterRoleSelectors")))
        return Role(rules, item.labels, selectors)
    except KrmError:
        return None
