"""The CEL that the plan's Kustomizations wait with."""

import re

from ..upgrades import PRE_RELEASES, without_vendor

# Not Available, which needs the CNI. And `filter().all()` would be true while the condition is missing.
API_IS_UP = (
    "has(status.conditions) && status.conditions.exists(c, c.type == 'ControlPlaneInitialized' && c.status == 'True')"
)
KUBECONFIG_IS_READY = "has(status.state) && status.state == 'Ready'"
# On the Kustomization of an addon that upgrades first: the cluster's version in the render that wrote it.
FOR_VERSION = "krmkit.dev/for-version"


def cluster_runs(version: str) -> str:
    """Return CEL that is true once a Cluster with a topology runs this version.

    Before Cluster API 1.14 a Cluster lists no versions, but says when its topology has been reconciled.
    """
    plane = "status.controlPlane"
    return (
        f"has({plane}) && has({plane}.versions) ? {_all_are(f'{plane}.versions', version)} : "
        "has(status.conditions) && status.conditions.exists(c, c.type == 'TopologyReconciled' && c.status == 'True' "
        "&& has(c.observedGeneration) && c.observedGeneration == metadata.generation) "
        f"&& spec.topology.version == '{version}' && (!has({plane}) || !has({plane}.replicas) "
        f"|| has({plane}.upToDateReplicas) && {plane}.upToDateReplicas == {plane}.replicas)"
    )


def control_plane_runs(version: str) -> str:
    """Return CEL that is true once a control plane runs this version. Before Cluster API 1.14 it gives its lowest."""
    lowest = f"has(status.version) && {_is('status.version', version)}"
    return f"has(status.versions) ? {_all_are('status.versions', version)} : {lowest}"


def _all_are(entries: str, version: str) -> str:
    return f"size({entries}) > 0 && {entries}.all(v, {_is('v.version', version)})"


def _is(reported: str, version: str) -> str:
    """Return CEL that compares a reported version with this one. A vendor's suffix is ignored, a pre-release is not."""
    first, *pieces = re.split(r"(?=[-+.])", without_vendor(version).removeprefix("v"))
    literals = [f"[{piece[0]}]{piece[1:]}" for piece in pieces]
    tail = "([-+.].*)?"
    for literal in reversed(literals[1:]):
        tail = f"({literal}{tail})?"
    is_close = f"{reported}.matches('^v?{first}{literals[0]}{tail}$')"
    stages = "|".join(PRE_RELEASES)
    return is_close if re.search(f"-({stages})[.]", version) else f"{is_close} && !{reported}.matches('-({stages})[.]')"


def may_apply_cluster(marker: str, version: str) -> str:
    """Return the readyExpr by which the cluster's Kustomization, `self`, awaits an addon that upgrades first, `dep`.

    It waits only to change the version: not if it has never been applied, nor if its inventory has this version's
    marker. The addon must then be ready with a spec, and so by its lock with a folder, rendered for this version.
    """
    return (
        "!has(self.status) || !has(self.status.lastAppliedRevision) "
        f"|| has(self.status.inventory) && self.status.inventory.entries.exists(e, e.id == '{marker}') "
        f"|| has(dep.metadata.annotations) && '{FOR_VERSION}' in dep.metadata.annotations "
        f"&& dep.metadata.annotations['{FOR_VERSION}'] == '{version}' && !(has(dep.spec.suspend) && dep.spec.suspend) "
        "&& has(dep.status) && has(dep.status.conditions) && has(dep.status.observedGeneration) "
        "&& dep.status.observedGeneration == dep.metadata.generation "
        "&& dep.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')"
    )
