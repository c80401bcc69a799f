"""`krmkit check --fix`: writes each correction where its value comes from, once a build of a copy confirms it."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from krm_sdk import KrmError, Severity
from krmkit.kube.key_path import KeyPath
from krmkit.load.repository import Followed
from krmkit.load.source_fields import ParsedFiles
from krmkit.load.trace import trace
from krmkit.model.finding import Finding
from krmkit.model.resource import Resource
from krmkit.rules.runner import Outcome
from krmkit.wording import listing

from ..writer import replace_files
from .confirm import LoadAndCheck, by_key, confirm, key_of, real_changes, value_at
from .plan import BY_HAND, Fix, Obstacle, corrections_in, plan_fix, skip_unverifiable_edits

_RULE = "networks/addon-mismatch"
_DEFAULT = Obstacle(
    "this value rests on a default of the cluster's tool", "state the ranges in the cluster's definition"
)


def fix(
    followed: Followed, outcome: Outcome, stated: Outcome, load_and_check: LoadAndCheck
) -> tuple[list[Finding], bool]:
    """Return what was and was not corrected, and whether any file was written.

    `stated` has the corrections that rest on no default, which are the only ones made.
    """
    root = followed.checkout.root
    files, allowed = ParsedFiles(root), corrections_in(stated)
    fixes = [plan_fix(*key, changes, files) for key, changes in allowed.items() if not _follows_values(*key, allowed)]
    skip_unverifiable_edits(fixes, followed)
    fixes += [
        Fix(*key, changes, [[]], _DEFAULT) for key, changes in corrections_in(outcome).items() if key not in allowed
    ]
    before = by_key(followed)
    confirmed, contents, after = confirm(fixes, followed, before, load_and_check)
    try:
        replace_files(root, list(contents.values()))
    except KrmError as error:
        for one in confirmed:
            one.obstacle = Obstacle(f"{error.results[0].location.file}: {error.results[0].message}", "")
        confirmed, contents, after = set(), {}, before

    def note(cluster: str, resource: Resource, path: KeyPath, problem: str, severity: Severity) -> Finding:
        at = trace(resource, resource.item.at(*path).location, files)
        return Finding(problem=problem, at=at, severity=severity, rule=_RULE, cluster=cluster)

    notes = []
    for one in (one for one in fixes if one.changes):
        if one in confirmed:
            names = listing(dict.fromkeys(edit.place.file for edit in one.edits))
            notes.append(note(one.cluster, one.resource, one.changes[0].path, f"corrected in {names}", "info"))
        else:
            problem, advice = one.obstacle or ("no edit was confirmed by a build", BY_HAND)
            notes.append(
                replace(
                    note(one.cluster, one.resource, one.changes[0].path, f"not fixed: {problem}", "error"),
                    advice=advice,
                )
            )
    asked = {key_of(one.cluster, one.resource) for one in confirmed}
    for key, old in before.items() if contents else ():
        if key not in asked and key in after and (changes := real_changes(old, after[key])):
            notes.append(
                note(key[0], old, changes[0].path, "this changed too, since it takes a corrected value", "info")
            )
    return notes, bool(contents)


def _follows_values(cluster: str, resource: Resource, wrong: Iterable[tuple[str, Resource]]) -> bool:
    """Return whether a chart rendered the object from values that are themselves to be corrected."""
    given = resource.unit.all_values if resource.chart and resource.unit else ()
    return any(name == cluster and one.item.source == each.holder.item.source for name, one in wrong for each in given)


def lost_warnings(earlier: Outcome, followed: Followed, outcome: Outcome) -> Iterator[Finding]:
    """Yield the warnings about fields that are as they were. Once an addon is right, its old range is not known."""
    after, files = by_key(followed), ParsedFiles(followed.checkout.root)
    repeated = {(finding.cluster, str(finding.at)) for finding in outcome.findings}
    for finding in earlier.findings:
        is_lost = finding.severity == "warning" and (finding.cluster, str(finding.at)) not in repeated
        if is_lost and (old := finding.resource) and (new := after.get(key_of(finding.cluster, old))):
            path = finding.at.paths[0] if finding.at.paths else ()
            if value_at(old, path) == value_at(new, path):
                yield replace(finding, at=trace(new, finding.at, files))
