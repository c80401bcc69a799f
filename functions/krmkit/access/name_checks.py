"""Refuses names that the API server would refuse, or would store and never match."""

import re

from krm_sdk import KrmError
from krmkit.kube.names import is_label, is_subdomain
from krmkit.sops import CIPHERTEXT

from .grants import LazyLocation, RoleRef, Subject


def exact(name: str, at: LazyLocation) -> str:
    if not name.strip():
        raise KrmError("the name is empty; fill it in, or remove it", at)
    if "*" in name:
        raise KrmError(f"{name!r} has a wildcard, but RBAC matches names exactly; list each name", at)
    if name != name.strip() or not name.isprintable():
        raise KrmError(f"{name!a} has stray whitespace or an invisible character, so it matches nothing; remove it", at)
    if CIPHERTEXT in name:
        raise KrmError("the name is still encrypted; put a DecryptSops step before this one", at)
    return name


def username(name: str, at: LazyLocation) -> str:
    """Check a user's name. A space can be part of a certificate's or an environment's, but not of an address."""
    exact(name, at)
    # In a ConfigMap's text, the names after a comma on a line that was commented out would still be bound.
    if name.startswith("#"):
        raise KrmError(f"{name!r} looks like a comment, but a list in a string has none; delete the line", at)
    if len(name) > 1 and name[0] == name[-1] and name[0] in "\"'":
        raise KrmError(f"the quotes around {name} would be part of the name; remove them", at)
    if free_text := re.search(r":(environment|workflow):", name):
        spaced = " " in name[: free_text.end() + 1]
    else:
        spaced = " " in name and re.search(r"@|[:#] | :|repo:|project_path:", name) is not None
    if spaced:
        raise KrmError(f"{name!r} has stray whitespace inside; remove it, and give each name its own entry", at)
    if re.search(r"@[^@,;]+[,;][^@]*@|@[^@,;]+[,;]$", name) and ":ref" not in name:
        raise KrmError(f"{name!r} has a list's separator in it; give each name its own entry", at)
    return name


def namespace(name: str, at: LazyLocation) -> str:
    if not is_label(exact(name, at)):
        raise KrmError(f"{name!r} is not a namespace's name; use up to 63 lower-case letters, digits and dashes", at)
    return name


def service_account(in_namespace: str, name: str, at: LazyLocation) -> Subject:
    if not is_subdomain(exact(name, at)):
        raise KrmError(f"{name!r} is not a ServiceAccount's name; use lower-case letters, digits, dashes and dots", at)
    return Subject("ServiceAccount", name, namespace(in_namespace, at))


def path_segment(name: str, at: LazyLocation) -> str:
    if exact(name, at) in (".", "..") or "/" in name or "%" in name:
        raise KrmError(f"{name!r} cannot name a role or a binding; use a name without / and %", at)
    return name


def role(cluster_role: str | None, namespaced_role: str | None, at: LazyLocation) -> RoleRef:
    if cluster_role is not None and namespaced_role is None:
        return RoleRef("ClusterRole", path_segment(cluster_role, at.at("clusterRole")))
    if namespaced_role is not None and cluster_role is None:
        return RoleRef("Role", path_segment(namespaced_role, at.at("role")))
    raise KrmError("give exactly one of clusterRole and role", at)
