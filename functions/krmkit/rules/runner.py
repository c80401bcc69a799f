"""Runs rules on a cluster. It alone traces places, applies excuses, removes repeats and contains a rule's crash."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

import msgspec
from msgspec.structs import replace

from krm_sdk import Location, Result
from krmkit.failure import internal_error
from krmkit.model.cluster import Cluster
from krmkit.model.excuse import Excuse
from krmkit.model.finding import Finding, attempt
from krmkit.model.gap import Gap
from krmkit.model.resource import Resource
from krmkit.sops import is_ciphertext

from .registry import Rule, rule_named, select_rules
from .suppression import Suppression

# Gives a field of a built object the file and line that its value comes from.
Tracer = Callable[[Resource, Location], Location]


class Outcome(msgspec.Struct):
    """What some rules found."""

    findings: list[Finding] = []
    gaps: list[Gap] = []
    excused: list[tuple[Finding, Excuse]] = []

    def extend(self, other: "Outcome") -> None:
        self.findings += other.findings
        self.gaps += other.gaps
        self.excused += other.excused

    def unused(self, excuses: Iterable[Excuse]) -> list[Excuse]:
        """Return those of the excuses that accept no finding."""
        used = {(excuse.rule, excuse.paths, name) for found, excuse in self.excused for name in (*found.names, "")}
        return [excuse for excuse in excuses if (excuse.rule, excuse.paths, excuse.name) not in used]

    def to_results(self) -> list[Result]:
        """Return the findings and the gaps, as a function reports them."""
        return [finding.to_result() for finding in self.findings] + [gap.to_result() for gap in self.gaps]


def run_rules(
    cluster: Cluster, selectors: Iterable[str], *, excuses: Sequence[Excuse] = (), trace: Tracer | None = None
) -> Outcome:
    """Run the rules of these ids and topics."""
    outcome, findings, suppression = Outcome(), list[Finding](), Suppression(excuses, cluster.root)
    stopped: dict[str, bool] = {}
    for rule in select_rules(selectors):
        topic = rule.id.partition("/")[0]
        if stopped.get(topic) and not rule.is_premise:
            continue
        for found in _run(rule, cluster, trace):
            if isinstance(found, Finding):
                findings.append(found)
                stopped[topic] = stopped.get(topic, False) or (rule.is_premise and found.severity == "error")
            elif not suppression.covers_file(found.rule, found.at.file):
                outcome.gaps.append(found)
    for finding in without_repeats(findings):
        excuse, faults = suppression.excuse_for(finding, reads_annotations=not rule_named(finding.rule).is_premise)
        outcome.findings += faults if excuse else [*faults, finding]
        outcome.excused += [(finding, excuse)] if excuse else []
    for topic in stopped.keys() - {finding.topic for finding in outcome.findings if finding.severity == "error"}:
        if stopped[topic]:
            why = "the other rules rest on a finding that is excused"
            outcome.gaps.append(Gap(what=f"the cluster's {topic}", why=why, rule=topic, cluster=cluster.name))
    outcome.gaps = list({gap.key: gap for gap in outcome.gaps}.values())
    return outcome


def without_repeats(findings: Iterable[Finding]) -> list[Finding]:
    """Return the first of the gravest among findings that repeat each other, with the flags of them all."""
    kept: dict[Hashable, Finding] = {}
    for finding in findings:
        first = kept.setdefault(finding.key, finding)
        best = finding if finding.severity == "error" and first.severity != "error" else first
        kept[finding.key] = replace(best, flags=tuple(dict.fromkeys(first.flags + finding.flags)))
    return list(kept.values())


def _run(rule: Rule, cluster: Cluster, trace: Tracer | None) -> Iterator[Finding | Gap]:
    """Yield what one rule finds, completed. A crash is an error of that rule, and stops no other."""

    def check() -> Iterator[Finding | Gap]:
        yield from rule.check(cluster)

    try:
        for found in attempt(check()):
            yield _completed(found, rule, cluster, trace)
    except MemoryError:
        raise
    except Exception as error:
        yield replace(Finding.of(internal_error(error)), rule=rule.id, cluster=cluster.name)


def _completed(found: Finding | Gap, rule: Rule, cluster: Cluster, trace: Tracer | None) -> Finding | Gap:
    resource = (isinstance(found, Finding) and found.resource) or cluster.resource_at(found.at)
    at = trace(resource, found.at) if resource and trace else found.at
    if at.file and (is_ciphertext(at.kind) or is_ciphertext(at.name)):
        # A wholly encrypted object has no name worth showing.
        at = Location(file=at.file, line=at.line, field=at.field)
    if isinstance(found, Gap):
        is_about_step = at.kind == cluster.settings.kind != ""
        what = f"the cluster's {rule.id.partition('/')[0]}" if is_about_step and not found.what else found.what
        return replace(found, at=at, what=what, rule=rule.id, cluster=cluster.name)
    own = rule_named(found.rule) if found.rule else rule
    severity = found.severity or own.severity
    return replace(found, at=at, rule=own.id, severity=severity, cluster=cluster.name, resource=resource)
