"""`krmkit diff`: builds a revision and the work tree, and prints what changes on each cluster."""

from argparse import Namespace

from msgspec.structs import replace

from krm_sdk import KrmError
from krmkit.load.repository import Followed
from krmkit.load.revision import checked_out, resolve_revision
from krmkit.load.signals import unwinding_on_signals
from krmkit.model.finding import Finding
from krmkit.model.gap import Gap
from krmkit.report.changes.clusters import ClusterDiff, compare
from krmkit.report.changes.formats import FORMATS, Diff
from krmkit.report.terminal import progress, report, show
from krmkit.rules.masking import without_secret_variables
from krmkit.rules.runner import Outcome

from .repository import OpenRepository, require_known
from .since import EarlierRevision, renamed_clusters


def diff_command(options: Namespace) -> int:
    with unwinding_on_signals():
        # A cluster that --cluster names may be in only one of the two.
        opened = OpenRepository(options, keeps_all=True)
        commit = resolve_revision(options.repo, options.revision)
        today = opened.follow()
        with checked_out(options.repo, commit) as folder:
            clusters, gaps = _compare(EarlierRevision(options, folder, opened), today, options.revision)
            names = [cluster.name for cluster in clusters]
            require_known(options.cluster, names)
            if not names:
                raise KrmError("found no cluster", advice="run it at the repository's root, or give --entry")
            wanted = {"", *(options.cluster or names)}
            failures = [one for cluster in today.clusters if cluster.name in wanted for one in cluster.failures]
            said = without_secret_variables(Outcome(failures), today.repository.units)
            kept = {gap.key: gap for gap in gaps if gap.cluster in wanted}.values()
            diff = Diff(options.revision, [cluster for cluster in clusters if cluster.name in wanted], list(kept))
            progress("")
            show(FORMATS[options.format](diff))
    report(replace(one, problem=f"{one.about}: {one.problem}").to_result() for one in said.findings)
    return int(bool(failures))


def _compare(revision: EarlierRevision, today: Followed, name: str) -> tuple[list[ClusterDiff], list[Gap]]:
    try:
        old = revision.follow(today)
    except KrmError as error:
        gap = Gap(what=name, why=f"it cannot be built, so nothing is compared: {error.results[0].problem}")
        return [ClusterDiff(cluster.name) for cluster in today.clusters], [gap]
    renamed = renamed_clusters(old, today, revision.files)
    clusters = compare(old, today, revision.files, renamed, revision.new_excuses())
    gaps = [*_gaps(old, renamed, f"at {name}"), *_gaps(today, {}, "in the work tree")]
    gaps += [gap for cluster in clusters for gap in cluster.gaps]
    return clusters, without_secret_variables(Outcome(gaps=gaps), [*old.repository.units, *today.repository.units]).gaps


def _gaps(followed: Followed, names: dict[str, str], when: str) -> list[Gap]:
    def as_gap(failure: Finding) -> Gap:
        return Gap(what=f"{failure.about} {when}".strip(), why=failure.problem, at=failure.at)

    return followed.repository.gaps + [
        replace(gap, cluster=names.get(cluster.name, cluster.name))
        for cluster in followed.clusters
        for gap in (*cluster.gaps, *map(as_gap, cluster.failures))
    ]
