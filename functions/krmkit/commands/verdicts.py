"""Runs the steps on each cluster of a followed repository, for `krmkit check`."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from krm_sdk import KubeObject, Location, ResourceList, Result, Results, load_config
from krmkit.definitions import CONTROL_PLANES, Definition, is_definition
from krmkit.steps.engine.caller import Caller
from krmkit.steps.engine.pipeline import run_steps
from krmkit.steps.engine.registry import FUNCTIONS
from krmkit.steps.engine.run import Coverage, Origin, Repository, Run
from krmkit.steps.engine.step import Declaration
from krmkit.kube.cluster_labels import CLUSTER_LABELS
from krmkit.kube.labels import parse_selector
from krmkit.load.source_fields import ParsedFiles
from krmkit.load.checkout import normal_url
from krmkit.load.clusters import DeployedCluster
from krmkit.load.own_urls import own_urls
from krmkit.load.repository import Followed
from krmkit.load.trace import relocate
from krmkit.load.planned_units import Applied

_GENERATES = (
    "this step generates objects, which `check` cannot compare with a repository; "
    "move it to a file of its own, and run `krmkit render -c FILE -o DIR --check`"
)


class Verdict(NamedTuple):
    cluster: DeployedCluster
    results: list[Result]
    coverage: Coverage
    # What the steps made of each object that they changed.
    corrected: dict[Applied, KubeObject]
    # The object that each result is about, if any.
    subjects: list[Applied | None]


def require_checking_steps(steps: Sequence[Declaration], clusters: Sequence[DeployedCluster] | None = None) -> None:
    """With the clusters, a step that is for none of them is an error too: it would never run."""
    results = Results()
    for step in steps:
        if step.function.publishes:
            results.error(_GENERATES, _place_of(step))
        elif clusters is not None and not any(_is_for(step, cluster) for cluster in clusters):
            names = ", ".join(cluster.name for cluster in clusters)
            results.error(
                f"this step is for none of the clusters, {names}; correct its label or selector", _place_of(step)
            )
    results.raise_if_failed()


def judge(
    followed: Followed, steps: Sequence[Declaration], context: Sequence[KubeObject], *, stated_only: bool = False
) -> Iterator[Verdict]:
    defined = [(cluster.name, cluster.definition) for cluster in followed.clusters if cluster.definition]
    defined += [(candidate.definition.name, candidate) for candidate in followed.unpaired if candidate.is_applied]
    fleet = [Definition(name, candidate.definition.item) for name, candidate in defined]
    parts = list(dict.fromkeys(part.item for _, candidate in defined for part in candidate.parts))
    urls = own_urls(followed.checkout)
    files, repository = ParsedFiles(), Repository(os.curdir, (), lambda url: normal_url(url) in urls)
    for cluster in followed.clusters:
        run = Run(Caller(only_checks=True), cluster.name, fleet, parts, repository=repository, stated_only=stated_only)
        yield _judge_cluster(cluster, run, steps, context, files)


def _judge_cluster(
    cluster: DeployedCluster, run: Run, steps: Sequence[Declaration], context: Sequence[KubeObject], files: ParsedFiles
) -> Verdict:
    seen = _seen_by_steps(cluster, context)
    applied = set(cluster.objects)
    copies = {member: member.item.copy() if member in applied else member.item.as_local_config() for member in seen}
    origins = run.origins = {member.item.source: _origin(member) for member in seen}
    resources = ResourceList(copies.values())
    own = [step for step in steps if _is_for(step, cluster)]
    run_steps(resources, _with_defaults(own), run)
    if len(resources.items) > len(copies):
        resources.error(_GENERATES, next((_place_of(step) for step in own if "generator" in step.function.tags), None))

    by_place = {(copy.source, copy.kind, copy.namespace, copy.name): member for member, copy in copies.items()}
    results, subjects = [], []
    for result in resources.results:
        at = result.location
        if member := by_place.get((at.file, at.kind, at.namespace, at.name)):
            at = relocate(member, at, files)
        elif at.file in origins and origins[at.file].file != at.file:
            at = msgspec.structs.replace(at, file=origins[at.file].file, line=None)
        results.append(msgspec.structs.replace(result, location=at))
        subjects.append(member)
    corrected = {member: copy for member, copy in copies.items() if copy.to_yaml() != member.item.to_yaml()}
    corrected = {member: copy for member, copy in corrected.items() if not copy.sensitive}
    return Verdict(cluster, results, run.coverage, corrected, subjects)


def judge_files(files: Sequence[str], steps: Sequence[Declaration]) -> tuple[Results, Coverage]:
    """What the steps find in the repository's files, whether or not a unit builds them."""
    resources, run = ResourceList(), Run(Caller(only_checks=True), "", repository=Repository(os.curdir, files))
    readers = {step.function: step for step in _with_defaults(steps) if step.function.reads_repository}
    run_steps(resources, list(readers.values()), run)
    return resources.results, run.coverage


def _seen_by_steps(cluster: DeployedCluster, context: Sequence[KubeObject]) -> list[Applied]:
    """Its objects, with its own definition and no other: a management cluster holds those of its fleet."""
    parts = cluster.definition.parts if cluster.definition else []
    others = [*cluster.objects, *cluster.companions, *(Applied(item, item.source) for item in context)]
    defining = {part.item for part in parts}
    theirs = {member.item for member in others if is_definition(member.item)}
    # With no definition, a lone control plane would be taken for one.
    theirs |= {member.item for member in others if theirs and member.item.kind in CONTROL_PLANES}
    kept = (member for member in others if member.item not in defining and member.item not in theirs)
    return list(dict.fromkeys([*parts, *kept]))


def _origin(member: Applied) -> Origin:
    if (unit := member.unit) is None:
        return Origin(member.file)
    # Where the decryption is not known, neither is what else the manager does.
    is_literal = unit.variables is None and unit.is_decrypted is not None
    return Origin(member.file, unit.folder if unit.is_kustomized else "", unit.is_decrypted, is_literal)


def _with_defaults(steps: Sequence[Declaration]) -> list[Declaration]:
    """A validator comes first, so that it sees what is still encrypted, and any other default last."""
    given = {step.function for step in steps}
    defaults = [
        Declaration(function, "default", load_config(None, function.load().spec))
        for function in FUNCTIONS
        if function.checks_by_default and function not in given
    ]
    first = [step for step in (*defaults, *steps) if "validator" in step.function.tags]
    return list(dict.fromkeys([*first, *steps, *defaults]))


def _is_for(step: Declaration, cluster: DeployedCluster) -> bool:
    labels = (cluster.definition.definition.labels if cluster.definition else {}) | {CLUSTER_LABELS[0]: cluster.name}
    selectors = (parse_selector(field.get_str(default=""), field) for field in step.selectors)
    return step.clusters <= {cluster.name} and all(selector.matches(labels) for selector in selectors)


def _place_of(step: Declaration) -> Location:
    return step.settings.location if step.settings else Location(kind=step.function.kind)
