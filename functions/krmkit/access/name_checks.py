"""Refuses names that the API server would refuse, or would store and never match."""

import re

from krm_sdk import KrmError
from krmkit.kube.names import is_label, is_subdomain
from krmkit.sops import CIPHERTEXT

from .grants import LazyLocation, RoleRef, Subject


def exact(name: str, at: LazyLocation) -> str:
    if not name.strip():
        raise KrmError("the name is empty", at, advice="fill it in, or remove it")
    if "*" in name:
        raise KrmError(f"{name!r} has a wildcard, but RBAC matches names exactly", at, advice="list each name")
    if name != name.strip() or not name.isprintable():
        problem = f"{name!a} has stray whitespace or an invisible character, so it matches nothing"
        raise KrmError(problem, at, advice="remove it")
    if CIPHERTEXT in name:
        raise KrmError("the name is still encrypted", at, advice="put a DecryptSops step before this one")
    return name


def username(name: str, at: LazyLocation) -> str:
    """Check a user's name. A space can be part of a certificate's or an environment's, but not of an address."""
    exact(name, at)
    # In a ConfigMap's text, the names after a comma on a line that was commented out would still be bound.
    if name.startswith("#"):
        raise KrmError(f"{name!r} looks like a comment, but a list in a string has none", at, advice="delete the line")
    if len(name) > 1 and name[0] == name[-1] and name[0] in "\"'":
        raise KrmError(f"the quotes around {name} would be part of the name", at, advice="remove them")
    if free_text := re.search(r":(environment|workflow):", name):
        spaced = " " in name[: free_text.end() + 1]
    else:
        spaced = " " in name and re.search(r"@|[:#] | :|repo:|project_path:", name) is not None
    if spaced:
        problem = f"{name!r} has stray whitespace inside"
        raise KrmError(problem, at, advice="remove it, and give each name its own entry")
    if re.search(r"@[^@,;]+[,;][^@]*@|@[^@,;]+[,;]$", name) and ":ref" not in name:
        raise KrmError(f"{name!r} has a list's separator in it", at, advice="give each name its own entry")
    return name


def namespace(name: str, at: LazyLocation) -> str:
    if not is_label(exact(name, at)):
        problem = f"{name!r} is not a namespace's name"
        raise KrmError(problem, at, advice="use up to 63 lower-case letters, digits and dashes")
    return name


def service_account(in_namespace: str, name: str, at: LazyLocation) -> Subject:
    if not is_subdomain(exact(name, at)):
        problem = f"{name!r} is not a ServiceAccount's name"
        raise KrmError(problem, at, advice="use lower-case letters, digits, dashes and dots")
    return Subject("ServiceAccount", name, namespace(in_namespace, at))


def path_segment(name: str, at: LazyLocation) -> str:
    if exact(name, at) in (".", "..") or "/" in name or "%" in name:
        raise KrmError(f"{name!r} cannot name a role or a binding", at, advice="use a name without / and %")
    return name


def role(cluster_role: str | None, namespaced_role: str | None, at: LazyLocation) -> RoleRef:
    if cluster_role is not None and namespaced_role is None:
        return RoleRef("ClusterRole", path_segment(cluster_role, at.at("clusterRole")))
    if namespaced_role is not None and cluster_role is None:
        return RoleRef("Role", path_segment(namespaced_role, at.at("role")))
    raise KrmError("give exactly one of clusterRole and role", at)
