"""Runs the `access` rules. Those of a control plane's trust say less where no CheckTrust step asks for them."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from krm_sdk import KrmError
from krmkit.kube.workloads import WORKLOAD_KINDS
from krmkit.model.cluster import Cluster
from krmkit.model.gap import Gap
from krmkit.rules.registry import rule_ids
from krmkit.rules.runner import Outcome
from krmkit.trust.check_spec import TRUST_RULES

# A stock kubeadm cluster has one CA for servers and clients, and is sound.
_SHARED_TRUST = ("shared-ca", "client-verifies", "signer-chains", "front-proxy-overlap", "etcd-overlap")
# These say that separation cannot be proved, or judge a design that only a step asks for.
_UNPROVED = ("unresolved", "not-judged", "nothing-to-check")
_ONLY_IF_ASKED = ("no-control-plane", "allows-client", "unpublished")


def check_access(cluster: Cluster, run: Callable[[Cluster, Sequence[str]], Outcome], *, has_step: bool) -> Outcome:
    """Return what the rules find that need no step."""
    outcome = run(cluster, [id for id in rule_ids("access") if id not in TRUST_RULES])
    if not has_step and _narrow_to_planes_with_certificates(cluster):
        cluster.note_checked("access")
        found = run(cluster, [id for id in TRUST_RULES if id.partition("/")[2] not in _ONLY_IF_ASKED])
        outcome.extend(replace(found, findings=[]))
        for finding in found.findings:
            name = finding.rule.partition("/")[2]
            if name in _UNPROVED:
                outcome.gaps.append(Gap(why=finding.problem, at=finding.at, rule=finding.rule, cluster=cluster.name))
            else:
                is_softened = name in _SHARED_TRUST and finding.severity == "error"
                outcome.findings.append(replace(finding, severity="warning") if is_softened else finding)
    return outcome


def _narrow_to_planes_with_certificates(cluster: Cluster) -> bool:
    """Have the rules see only the control planes whose certificates the cluster holds. Return whether there is one."""
    workloads = (item for item in cluster.items if item.kind in WORKLOAD_KINDS)
    has_plane = any(item.may_contain("kube-apiserver", "kube-controller-manager") for item in workloads)
    if not (has_plane or any(item.kind == "KubeadmControlPlane" for item in cluster.items)):
        return False
    from krmkit.trust.control_planes import control_planes

    try:
        found = control_planes(cluster)
    except KrmError:
        return False
    # The certificates that kubeadm will make are only assumed.
    planes = [
        plane
        for plane in found.planes
        if any(cert.x509 or (cert.is_planned and cert.file.kind) for use in plane.uses for cert in use.content.certs)
    ]
    cluster.provide(control_planes, found._replace(planes=planes))
    return bool(planes)
