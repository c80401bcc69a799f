"""Removes from a role the rights that lead to Secrets or to another identity."""

from collections.abc import Iterator, Set
from typing import NamedTuple

from krm_sdk import KrmError, View

_READ = ("get", "list", "watch")
_BORROWING = ("impersonate", "escalate", "bind")
# The verbs that a controller may keep. Whoever writes a pod can mount any Secret.
_LIMITS: dict[str, dict[str, tuple[str, ...]]] = {
    "": {
        **dict.fromkeys(["secrets", "serviceaccounts/token", "users", "groups", "nodes/proxy"], ()),
        **dict.fromkeys(["pods/exec", "pods/attach", "pods/portforward", "pods/proxy", "pods/ephemeralcontainers"], ()),
        **dict.fromkeys(["serviceaccounts", "replicationcontrollers"], _READ),
        "pods": (*_READ, "delete"),
    },
    "apps": dict.fromkeys(["deployments", "daemonsets", "replicasets", "statefulsets"], _READ),
    "batch": dict.fromkeys(["jobs", "cronjobs"], _READ),
    "rbac.authorization.k8s.io": dict.fromkeys(["roles", "rolebindings", "clusterroles", "clusterrolebindings"], _READ),
    "certificates.k8s.io": dict.fromkeys(["certificatesigningrequests/approval", "signers"], ()),
    "admissionregistration.k8s.io": dict.fromkeys(
        ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"], _READ
    ),
}


class Rule(NamedTuple):
    """A rule of a role. With no `group`, the resources are non-resource URLs."""

    group: str | None
    resources: tuple[str, ...]
    verbs: tuple[str, ...]
    names: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, object]:
        if self.group is None:
            return {"nonResourceURLs": self.resources, "verbs": self.verbs}
        named = {"resourceNames": self.names} if self.names else {}
        return {"apiGroups": [self.group], "resources": self.resources, **named, "verbs": self.verbs}


class SecretNames(NamedTuple):
    """The Secrets that a moved controller may never read through the API, and those that it still may."""

    credentials: Set[str]
    on_workload: tuple[str, ...]


def reads_secrets(rule: View) -> bool:
    wanted = {"apiGroups": ("",), "resources": ("secrets",), "verbs": _READ}
    return all(not {"*", *values}.isdisjoint(rule.decode(tuple[str, ...], key)) for key, values in wanted.items())


def narrow(rule: View, secrets: SecretNames, withheld: set[str]) -> Iterator[Rule]:
    """Yield the safe parts of a rule. The resources on which it loses verbs are added to `withheld`."""
    groups, resources, verbs, names, urls = (
        rule.decode(tuple[str, ...], key)
        for key in ("apiGroups", "resources", "verbs", "resourceNames", "nonResourceURLs")
    )
    if urls:
        yield Rule(None, urls, verbs)
    for group in groups:
        if group == "*" or (group in _LIMITS and any(resource.startswith("*") for resource in resources)):
            problem = "a wildcard cannot be narrowed to keep the moved controller from Secrets and other identities"
            raise KrmError(problem, rule, advice="list the API groups and resources that it needs")
        kept: dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = {}
        for resource in resources:
            limit, own = _LIMITS.get(group, {}).get(resource), names
            if (group, resource) == ("", "secrets"):
                own = tuple(name for name in names or secrets.on_workload if name not in secrets.credentials)
                limit = _READ if own else ()
            if limit is None:
                allowed = tuple(verb for verb in verbs if verb not in _BORROWING)
            else:
                allowed = limit if "*" in verbs else tuple(verb for verb in verbs if verb in limit)
            if (allowed, own) != (verbs, names):
                withheld.add(resource)
            if allowed:
                kept.setdefault((allowed, own), []).append(resource)
        yield from (Rule(group, tuple(found), allowed, own) for (allowed, own), found in kept.items())
