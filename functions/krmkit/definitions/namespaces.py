"""Keeps Flux and Argo CD from deleting a Namespace that holds clusters, which would delete them too."""

from collections.abc import Iterable

from krm_sdk import KrmError, KubeObject
from krmkit.sops import has_sops_block

from .definitions import Definition
from .kinds import management_groups

_FLUX_PRUNE = "kustomize.toolkit.fluxcd.io/prune"
_ARGO_OPTIONS = "argocd.argoproj.io/sync-options"


def cluster_namespaces(definitions: Iterable[Definition]) -> frozenset[str]:
    """Return the namespaces of the management cluster in which these clusters are defined."""
    groups = management_groups()
    return frozenset(one.item.namespace or "default" for one in definitions if one.item.group in groups)


def missing_protection(namespace: KubeObject) -> dict[str, str]:
    """Return the annotations to set, so that neither manager prunes the Namespace."""
    stated = filter(None, map(str.strip, (namespace.annotation(_ARGO_OPTIONS) or "").split(",")))
    options = dict(option.partition("=")[::2] for option in stated)
    missing = {} if namespace.annotation(_FLUX_PRUNE) == "disabled" else {_FLUX_PRUNE: "disabled"}
    if (wanted := options | {"Prune": "false", "Delete": "false"}) != options:
        missing[_ARGO_OPTIONS] = ",".join(f"{key}={value}" for key, value in wanted.items())
    return missing


def protection_for(namespace: KubeObject) -> dict[str, str]:
    """Return `missing_protection`, or raise if the Namespace is in an encrypted file, whose MAC that would break."""
    missing = missing_protection(namespace)
    if missing and has_sops_block(namespace):
        problem = "this Namespace holds clusters, and cannot be annotated against pruning in an encrypted file"
        raise KrmError(problem, namespace, advice="move it to a file that is not encrypted")
    return missing
