"""Runs every rule on a followed repository, with each step's config as the settings of its topic."""

from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from krm_sdk import Location, ResourceList, Results
from krmkit.definitions.matching import is_for_cluster
from krmkit.load.clusters import DeployedCluster
from krmkit.load.repository import Followed
from krmkit.load.source_fields import ParsedFiles
from krmkit.load.trace import trace
from krmkit.model.cluster import Cluster
from krmkit.model.excuse import Excuse
from krmkit.model.finding import Finding
from krmkit.model.gap import Gap
from krmkit.model.resource import Origin
from krmkit.model.settings import Settings
from krmkit.root import confined_to
from krmkit.rules.registry import TOPICS
from krmkit.rules.runner import Outcome, run_rules
from krmkit.steps.engine.caller import Caller
from krmkit.steps.engine.contract import implementation_of
from krmkit.steps.engine.pipeline import run_steps
from krmkit.steps.engine.registry import FUNCTIONS
from krmkit.steps.engine.run import Declaration, Run
from krmkit.trust.check_spec import TRUST_RULES

from .access_checks import check_access
from .shared_values import with_shared_advice

_GENERATES = "this step generates objects, which `check` does not compare with the repository"
# These read what is written, so they see what is still encrypted. The others see what a step has decrypted.
_WITHOUT_KEY = ("build", "secrets", "coverage")


def require_clusters_of_steps(steps: Sequence[Declaration], clusters: Sequence[DeployedCluster]) -> None:
    """Refuse a step that is for none of the clusters, since it would never run, unless the steps are `render`'s."""
    results = Results()
    for step in steps if clusters and not any(map(_generates, steps)) else ():
        if not any(is_for(step, cluster) for cluster in clusters):
            names = ", ".join(cluster.name for cluster in clusters)
            results.error(f"this step is for none of the clusters, {names}; correct its label or selector", _at(step))
    results.raise_if_failed()


def _generates(step: Declaration) -> bool:
    return step.function.publishes or bool(step.function.generates_from and not step.function.needs_input(step.spec))


def _at(step: Declaration) -> Location:
    return step.settings.location if step.settings else Location(kind=step.function.kind)


def run_checks(
    followed: Followed,
    steps: Sequence[Declaration],
    progress: Callable[[str], None],
    *,
    stated_only: bool = False,
    topics: Container[str] = TOPICS,
) -> Outcome:
    """Return what the rules find in each cluster, and then in the repository's files."""
    repository, outcome = followed.repository, Outcome()
    files = ParsedFiles(repository.root)
    run = partial(_run, files=files, wanted=topics, excuses=repository.excuses)
    generating = list(filter(_generates, steps))
    advice = "run `krmkit render -o DIR --check` for that"
    outcome.gaps += [Gap(what=step.mark, why=_GENERATES, advice=advice, at=_at(step)) for step in generating]
    # Steps that generate are `render`'s, where a key may be at hand that is not here.
    # There CheckTrust sees a control plane before a plan divides its objects between clusters.
    checking = [step for step in steps if set(step.function.topics) - {"access"} or not generating]
    with confined_to(repository.root):
        for cluster in followed.clusters:
            cluster.stated_only = stated_only
            outcome.extend(_check_cluster(cluster, [step for step in checking if is_for(step, cluster)], run))
            progress(f"checked {cluster.name}")
        outcome.findings = with_shared_advice(outcome.findings, [*followed.clusters, *followed.others], files)
        whole = Cluster(repository=repository, root=repository.root, files=repository.files, checked=repository.checked)
        for step in _decrypting(steps)[-1:]:
            from krmkit.steps.decrypt_sops.repository import verify_files

            whole.decryption = list(verify_files(whole, step.config))
        last = {step.function: step for step in steps}
        outcome.extend_with_files(run(whole, ("build", "secrets", "coverage"), list(last.values())))
    return outcome


def _check_cluster(
    cluster: DeployedCluster,
    steps: Sequence[Declaration],
    run: Callable[[Cluster, Sequence[str], Sequence[Declaration]], Outcome],
) -> Outcome:
    # A hub has no networks of its own.
    skipped = {"networks"} if cluster.is_hub else set()
    topics = [topic for topic in TOPICS if topic not in skipped and topic not in _WITHOUT_KEY]
    opened = _decrypted(cluster, _decrypting(steps))
    outcome, blind = run(cluster, _WITHOUT_KEY, steps), run(cluster, topics, steps)
    if originals := {
        new.item: old.item for old, new in zip(cluster.seen, opened.seen, strict=True) if new.item.sensitive
    }:
        from krmkit.rules.masking import masked

        blind = masked(run(opened, topics, steps), blind, originals, cluster.items)
    outcome.extend(blind)
    return outcome


def _run(
    cluster: Cluster,
    topics: Sequence[str],
    steps: Sequence[Declaration],
    *,
    files: ParsedFiles,
    wanted: Container[str],
    excuses: Sequence[Excuse],
) -> Outcome:
    outcome, run = Outcome(), partial(run_rules, excuses=excuses, trace=partial(trace, files=files))
    for topic in (topic for topic in topics if topic in wanted):
        if topic == "access":
            has_step = any(topic in step.function.topics for step in steps)
            outcome.extend(check_access(replace(cluster), run, has_step=has_step))
            if not has_step:
                continue
        for settings, of_step in _settings_of(topic, steps):
            view = replace(cluster, settings=settings)
            outcome.extend(run(view, TRUST_RULES if topic == "access" else [topic], excuses=[*of_step, *excuses]))
    return outcome


def _settings_of(topic: str, steps: Sequence[Declaration]) -> Iterator[tuple[Settings, list[Excuse]]]:
    """Yield the settings and the excuses of each of the topic's steps, or else its function's defaults."""
    function = next((function for function in FUNCTIONS if topic in function.topics), None)
    if function is None:
        yield Settings(), []
        return
    implementation = implementation_of(function)
    given = [step.config for step in steps if step.function is function]
    for settings in given or [Settings(function.kind, implementation.spec())]:
        yield (
            replace(settings, spec=implementation.for_check(settings.spec)),
            implementation.excuses(settings.spec, settings),
        )


def _decrypted(cluster: Cluster, steps: Sequence[Declaration]) -> Cluster:
    """Return the cluster after its DecryptSops steps, and give it what those report."""
    if not steps:
        return cluster
    copies = {resource: replace(resource, item=resource.item.copy()) for resource in cluster.seen}
    resources = ResourceList(copy.item for copy in copies.values())
    origins = {resource.item.source: Origin(resource.file, resource.build) for resource in copies}
    run_steps(resources, steps, Run(Caller(), cluster.name, origins=origins))
    cluster.decryption = [Finding.of(result) for result in resources.results if result.severity != "info"]
    kept = {old: new if new.item.sensitive else old for old, new in copies.items()}
    applied = [kept.get(resource, resource) for resource in cluster.resources]
    return replace(cluster, resources=applied, companions=[kept[resource] for resource in cluster.companions])


def _decrypting(steps: Sequence[Declaration]) -> list[Declaration]:
    return [step for step in steps if not (step.function.topics or step.function.publishes)]


def is_for(step: Declaration, cluster: DeployedCluster) -> bool:
    labels = cluster.definition.definition.labels if cluster.definition else {}
    return is_for_cluster(cluster.name, labels, step.clusters, step.selectors)
