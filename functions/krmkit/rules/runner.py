"""Runs rules on a cluster. It alone traces places, applies excuses, removes repeats and contains a rule's crash."""

import os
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
from krmkit.root import Root
from krmkit.sops import is_ciphertext

from .registry import Rule, rule_named, select_rules
from .suppression import Suppression, covers

# Gives a field of a built object the file and line that its value comes from.
Tracer = Callable[[Resource, Location], Location]


class Outcome(msgspec.Struct):
    """The findings and gaps of some rules, with those that were excused apart."""

    findings: list[Finding] = []
    gaps: list[Gap] = []
    excused: list[tuple[Finding, Excuse]] = []
    excused_gaps: list[Gap] = []

    def extend(self, other: "Outcome") -> None:
        self.findings += other.findings
        self.gaps += other.gaps
        self.excused += other.excused
        self.excused_gaps += other.excused_gaps

    def extend_with_files(self, in_files: "Outcome") -> None:
        """Add what was found in a repository's files. A fault that a cluster's object shows stays with that cluster."""
        known = [*(found for found in self.findings if found.severity == "error"), *(one for one, _ in self.excused)]
        lines = {(one.at.file, one.at.line) for found in known for one in (found, *found.also)}
        problems = {(found.at.file, found.problem) for found in self.findings}

        def is_news(found: Finding) -> bool:
            at = found.at
            is_repeat = (at.file, at.line) in lines or (not at.field and (at.file, found.problem) in problems)
            return found.topic != "secrets" or not is_repeat

        excused = [pair for pair in in_files.excused if is_news(pair[0])]
        self.extend(replace(in_files, findings=list(filter(is_news, in_files.findings)), excused=excused))

    def unused(self, excuses: Iterable[Excuse]) -> list[Excuse]:
        """Return those of the excuses that accept no finding and no gap."""
        accepted = [(found.rule, found.at, ("", *found.names)) for found, _ in self.excused]
        accepted += [(gap.rule, gap.at, ("",)) for gap in self.excused_gaps]
        return [
            excuse
            for excuse in excuses
            if not any(excuse.name in names and covers(excuse, rule, at) for rule, at, names in accepted)
        ]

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
            else:
                (outcome.excused_gaps if suppression.covers_gap(found) else outcome.gaps).append(found)
    for finding in without_repeats(findings):
        outcome.extend(_after_excuses(finding, suppression))
    for topic in stopped.keys() - {finding.topic for finding in outcome.findings if finding.severity == "error"}:
        if stopped[topic]:
            why = "the other rules rest on a finding that is excused"
            outcome.gaps.append(Gap(what=f"the cluster's {topic}", why=why, rule=topic, cluster=cluster.name))
    outcome.gaps = list({gap.key: gap for gap in outcome.gaps}.values())
    return outcome


def _after_excuses(finding: Finding, suppression: Suppression) -> Outcome:
    """Apply the excuses to a finding. A comment on its line does not excuse the others that it stands for."""
    excuse, faults = suppression.excuse_for(finding, reads_annotations=not rule_named(finding.rule).overrides_skip)
    if excuse and not excuse.line:
        return Outcome(faults, excused=[(finding, excuse)])
    judged = [(finding, excuse)]
    judged += [(one, suppression.excuse_for(one, reads_annotations=False)[0]) for one in finding.also]
    left = [one for one, its in judged if not its]
    shown = [replace(first, also=tuple(left[1:])) for first in left[:1]]
    return Outcome(faults + shown, excused=[(one, its) for one, its in judged if its])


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
    at = _at_a_line(at, resource, cluster.repository.root) if cluster.repository else at
    if isinstance(found, Finding) and resource and resource.lacks_values and not rule.id.startswith("secrets/"):
        found = Gap(why=f"its chart was rendered without some values; as rendered, {found.problem}")
    if isinstance(found, Gap):
        is_about_step = at.kind == cluster.settings.kind != ""
        what = f"the cluster's {rule.id.partition('/')[0]}" if is_about_step and not found.what else found.what
        return replace(found, at=at, what=what, rule=rule.id, cluster=cluster.name)
    own = rule_named(found.rule) if found.rule else rule
    severity = found.severity or own.severity
    also = tuple(one for other in found.also if isinstance(one := _completed(other, rule, cluster, trace), Finding))
    return replace(found, at=at, rule=own.id, severity=severity, cluster=cluster.name, resource=resource, also=also)


def _at_a_line(at: Location, resource: Resource | None, root: Root) -> Location:
    """Return a place that an editor or a pull request can show. A folder stands for its kustomization or chart."""
    if at.file and root.is_folder(at.file):
        inside = root.kustomization_in(at.file) or os.path.join(at.file, "Chart.yaml")
        declaration = resource.unit.declared_by if resource and resource.unit else None
        at = replace(at, file=inside if root.is_file(inside) else declaration.file if declaration else at.file)
    return replace(at, line=1) if not at.line and root.is_file(at.file) else at
