"""Applies the rules to every control plane, and the exemptions to their findings."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from krm_sdk import KubeObject, Location, Result, Severity
from krmkit.engine.step import Step
from krmkit.kube.data_keys import field_of, keys_of
from krmkit.sops import CIPHERTEXT, is_ciphertext
from krmkit.trust.certificates import File
from krmkit.trust.roles import CLIENT_BUNDLES, READER_ROLE, Plane, Role
from krmkit.trust.store import ON_THE_NODE

from .findings import WARNINGS, Finding
from .rules import apply_rules
from .spec import Spec
from .survey import Survey


class Verdict(NamedTuple):
    # Each finding, with the reason that exempts it, if one does.
    findings: list[tuple[Finding, str | None]]
    results: list[Result]


def judge(survey: Survey, spec: Spec, step: Step) -> Verdict:
    results = [result for plane in survey.planes for result in _nothing_to_check(plane, step)]
    found: dict[object, Finding] = {}
    for finding in (*apply_rules(survey, spec.day()), *_unpublished(survey)):
        first = found.setdefault(finding[:3], finding)
        found[finding[:3]] = first._replace(flags=tuple(dict.fromkeys(first.flags + finding.flags)))
    reasons = defaultdict(list)
    for number, exemption in enumerate(spec.exemptions):
        for name in exemption.names:
            reasons[exemption.rule, name].append(number)
    unused = dict.fromkeys(reasons)
    findings = []
    for finding in found.values():
        keys = [key for name in _names(finding.about, survey) if (key := (finding.rule, name)) in reasons]
        for key in keys:
            unused.pop(key, None)
        findings.append((finding, spec.exemptions[reasons[keys[0]][0]].reason if keys else None))
    on_node = [finding for finding, reason in findings if not reason and _is_node_file(finding)]
    merged = len(on_node) > 1
    results += [
        _result(finding, reason) for finding, reason in findings if reason or not (merged and _is_node_file(finding))
    ]
    results += [_node_files(on_node, step)] if merged else []
    for rule, name in unused:
        message = f"no {rule} finding is about {name}; remove it from the exemption"
        results.append(Result("warning", message, step.at("exemptions", reasons[rule, name][0])))
    reported = {finding.about for finding in found.values()}
    results += [result for item in survey.store.of_kind("Secret") for result in _still_encrypted(item, reported)]
    if not any(result.severity == "error" for result in results):
        exempted = sum(1 for finding, reason in findings if reason and finding.rule not in WARNINGS)
        results.append(Result("info", _summary(survey, exempted), step.at()))
    return Verdict(findings, results)


def _nothing_to_check(plane: Plane, step: Step) -> Iterator[Result]:
    """Report a missing bundle or client. No exemption covers these, since a check of nothing would pass."""
    if not plane.used_as(Role.PODS):
        message = (
            f"the pods' bundle of {plane.name} is unknown; add a kube-controller-manager with --root-ca-file "
            "to the list, or name the bundle here"
        )
        yield Result("error", message, step.at("serviceAccountBundle"))
    if not any(use.meaning.required for use in plane.used_as(Role.CLIENT, *CLIENT_BUNDLES)):
        message = f"nothing to check: {plane.name} has no client certificate and no client bundle; name some here"
        yield Result("error", message, step.at("clientCertificates"))


def _unpublished(survey: Survey) -> Iterator[Finding]:
    def publishes(item: KubeObject) -> bool:
        return (
            item.kind == "RoleBinding"
            and item.may_contain(READER_ROLE)
            and (item.namespace, item.get_str("roleRef", "name")) == ("kube-system", READER_ROLE)
            and bool(item.each("subjects"))
        )

    if not any(map(publishes, survey.items)):
        message = f"nothing in the list lets workloads read the client bundle; bind them to kube-system's {READER_ROLE}"
        for plane in survey.planes:
            for use in plane.used_as(Role.CLIENT_TRUST)[:1]:
                yield Finding("unpublished", use.file, message, use.at, flags=(use.flag,))


def _still_encrypted(secret: KubeObject, reported: set[File]) -> Iterator[Result]:
    for key in keys_of(secret) if secret.may_contain(CIPHERTEXT) else ():
        field = field_of(secret, key)
        is_news = File("Secret", secret.namespace, secret.name, key) not in reported
        is_likely = key.endswith((".crt", ".conf", "kubeconfig")) or secret.name.endswith("kubeconfig")
        if is_news and is_likely and field and is_ciphertext(field[0].get()):
            message = "is still encrypted, so was not searched for clients and intermediates; decrypt it first"
            yield Result("warning", message, field[0].location)


def _names(file: File, survey: Survey) -> list[str]:
    """With and without the kind and namespace, and as it was before kustomize renamed it."""
    if not file.kind:
        return [file.name]
    names = dict.fromkeys([file.name, *(name for item in survey.store.holders(file) for name in item.names)])
    return [form for name in names for form in (name, f"{file.kind}/{name}", file._replace(name=name).owner)]


def _result(finding: Finding, reason: str | None) -> Result:
    severity: Severity = "info" if reason else "warning" if finding.rule in WARNINGS else "error"
    tags = {"rule": finding.rule, "name": finding.about.owner}
    flags = ", ".join(f"--{flag}" for flag in finding.flags if flag)
    message = f"{flags}{': ' * bool(flags)}{finding.message} [rule {finding.rule}, name {finding.about.owner}]"
    if reason:
        message = f"exempt from {finding.rule}: {finding.about.owner}: {reason}"
    at = finding.at or Location()
    # The flag says which argument is meant, and the line where it is.
    field = re.sub(r"\b(command|args)\[\d+\]$", r"\1", at.field)
    return Result(severity, message, msgspec.structs.replace(at, field=field), tags=tags)


def _is_node_file(finding: Finding) -> bool:
    return finding.rule == "unresolved" and finding.message.endswith(ON_THE_NODE)


def _node_files(findings: list[Finding], step: Step) -> Result:
    """One result for them all, so that they do not bury the findings."""
    names = sorted({finding.about.name for finding in findings})
    exemption = json.dumps({"rule": "unresolved", "reason": "made on the node", "name": names})
    message = (
        f"{len(names)} files are not in the list, as when kubeadm makes them on the node, so only their paths were "
        f"checked; give their certificates in spec.hostFiles, or accept that with the exemption {exemption}"
    )
    return Result("error", message, step.at("hostFiles"), tags={"rule": "unresolved", "name": ",".join(names)})


def _summary(survey: Survey, exempted: int) -> str:
    if exempted:
        return f"separation is not proved: {exempted} of the findings would be errors without their exemptions"
    clients, bundles = (
        len({use.file for plane in survey.planes for use in plane.used_as(*roles) if use.meaning.required})
        for roles in ((Role.CLIENT,), CLIENT_BUNDLES)
    )
    return f"the pods' bundle authenticates no client (client certificates: {clients}, client bundles: {bundles})"
