"""The names that Kubernetes accepts, and what an object was called before kustomize renamed or moved it."""

import re

from krm_sdk import KubeObject

LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
SUBDOMAIN = rf"{LABEL}(\.{LABEL})*"


def is_label(text: str, limit: int = 63) -> bool:
    return len(text) <= limit and re.fullmatch(LABEL, text) is not None


def is_subdomain(text: str) -> bool:
    return len(text) <= 253 and re.fullmatch(SUBDOMAIN, text) is not None


def original_name(item: KubeObject) -> str:
    """Return the name as it was written, before kustomize added to it."""
    return item.names[:2][-1]


def name_in_cluster(item: KubeObject) -> str:
    """Return the object's name on a cluster. kustomize renames local config too, but that name is never applied."""
    return original_name(item) if item.is_local_config else item.name


def previous_namespaces(item: KubeObject) -> list[str]:
    """Return the namespaces that kustomize moved the object from, oldest first, or else one empty string."""
    return (item.annotation("internal.config.kubernetes.io/previousNamespaces") or "").split(",")


def original_namespace(item: KubeObject) -> str:
    earlier = previous_namespaces(item)[0]
    # kustomize records `default` for an object that had none.
    return "" if item.is_cluster_scoped else earlier or item.namespace or "default"
