"""check-trust: proves that the pods' CA bundle authenticates no client. It changes nothing."""

import json
from typing import get_args

from krm_sdk import ResourceList, Result
from krmkit.model.excuse import Excuse
from krmkit.model.finding import Finding
from krmkit.model.settings import Settings
from krmkit.rules.runner import run_rules
from krmkit.steps.engine.contract import Implementation
from krmkit.steps.engine.step import Step
from krmkit.trust.check_spec import TRUST_RULES, Rule, Spec
from krmkit.trust.control_planes import ControlPlanes, control_planes
from krmkit.trust.roles import CLIENT_BUNDLES, Role
from krmkit.trust.store import MOUNT_IT

__all__ = ["IMPLEMENTATION"]

EXAMPLE = """\
apiVersion: krmkit.dev/v1
kind: CheckTrust
metadata:
  name: check-trust
spec:  # With no spec, the roles come from the control plane's flags and mounts.
  serviceAccountBundle: {kind: ConfigMap, name: root-ca, key: ca.crt}
  clientCertificates:
  - {kind: Secret, name: scheduler, key: tls.crt}
"""


def excuses(spec: Spec, settings: Settings) -> list[Excuse]:
    return [
        Excuse(rule=f"access/{one.rule}", name=name, reason=one.reason, at=settings.at("exemptions", number))
        for number, one in enumerate(spec.exemptions)
        for name in one.names
    ]


def run(resources: ResourceList, spec: Spec, step: Step) -> None:
    cluster, exemptions = step.as_cluster(), excuses(spec, step.config)
    outcome = run_rules(cluster, [*TRUST_RULES, "access/kubelet-ca"], excuses=exemptions)
    # Causes come before their effects, and errors before warnings.
    order = {f"access/{name}": number for number, name in enumerate(get_args(Rule))}
    findings = sorted(outcome.findings, key=lambda finding: order.get(finding.rule, -1))
    on_node = [finding for finding in findings if finding.advice == MOUNT_IT]
    if len(on_node) > 1:
        findings = [finding for finding in findings if finding.advice != MOUNT_IT]
    resources.results += [finding.to_result() for finding in findings]
    resources.results += [_node_files(on_node, step)] if len(on_node) > 1 else []
    for finding, excuse in outcome.excused:
        tags = finding.to_result().tags
        resources.info(f"exempt from {tags['rule']}: {tags['name']}: {excuse.reason}", finding.at, tags=tags)
    for excuse in outcome.unused(exemptions) if cluster.checked else ():
        problem = f"no {excuse.rule.partition('/')[2]} finding is about {excuse.name}"
        resources.warning(f"{problem}; remove it from the exemption", excuse.at)
    if not resources.failed:
        exempted = sum(finding.severity == "error" for finding, _ in outcome.excused)
        resources.info(_summary(cluster.once(control_planes), exempted), step.at())


def graph(resources: ResourceList, spec: Spec, step: Step) -> str:
    from .chart import draw

    cluster = step.as_cluster()
    return draw(cluster.once(control_planes), run_rules(cluster, TRUST_RULES, excuses=excuses(spec, step.config)))


def _node_files(findings: list[Finding], step: Step) -> Result:
    """Return one result for all the files that are made on the node, so that they do not bury the findings."""
    names = sorted({finding.names[0] for finding in findings})
    exemption = json.dumps({"rule": "unresolved", "reason": "made on the node", "name": names})
    message = (
        f"{len(names)} files are not in the list, as when kubeadm makes them on the node, so only their paths were "
        f"checked; give their certificates in spec.hostFiles, or accept that with the exemption {exemption}"
    )
    return Result("error", message, step.at("hostFiles"), tags={"rule": "unresolved", "name": ",".join(names)})


def _summary(found: ControlPlanes, exempted: int) -> str:
    if exempted:
        return f"separation is not proved: {exempted} of the findings would be errors without their exemptions"
    clients, bundles = (
        len({use.file for plane in found.planes for use in plane.used_as(*roles) if use.meaning.required})
        for roles in ((Role.CLIENT,), CLIENT_BUNDLES)
    )
    return f"the pods' bundle authenticates no client (client certificates: {clients}, client bundles: {bundles})"


IMPLEMENTATION = Implementation(Spec, run, EXAMPLE, graph=graph, excuses=excuses)
