"""`krmkit check`: follows a repository as its manager would, and reports what the rules find."""

from argparse import Namespace
from collections.abc import Sequence

from msgspec.structs import replace

from krm_sdk import KrmError
from krmkit.failure import explain
from krmkit.globs import is_selected
from krmkit.load.checkout import Checkout
from krmkit.load.repository import Followed
from krmkit.load.revision import checked_out, path_in_work_tree, resolve_revision
from krmkit.load.signals import unwinding_on_signals
from krmkit.model.cluster import Cluster
from krmkit.model.excuse import EXCLUDE, SKIP_REASON, Excuse
from krmkit.model.finding import Finding
from krmkit.model.gap import Gap
from krmkit.report.check_formats import FORMATS
from krmkit.report.entries import Report
from krmkit.report.terminal import progress, show
from krmkit.rules.masking import without_secret_variables
from krmkit.rules.registry import unknown_rule
from krmkit.rules.runner import Outcome, run_rules
from krmkit.schemas.custom import SchemaFolders

from .repository import OpenRepository
from .run_checks import require_clusters_of_steps, run_checks
from .since import EarlierRevision, renamed_clusters

# These judge the excuses, once the other rules have run. Only --ignore excuses them.
_UNUSED_EXCUSE, _NEW_EXCUSE = "coverage/unused-excuse", "coverage/new-excuse"


def check_command(options: Namespace) -> int:
    try:
        with unwinding_on_signals():
            report = _check(OpenRepository(options, wants_others=options.fix), options)
    except (KrmError, OSError) as error:
        failed = Cluster(failures=[Finding.of(result) for result in explain(error)])
        report = Report(run_rules(failed, ["coverage/cannot-start"]))
    progress("")
    prefix = path_in_work_tree(options.repo) if options.format in ("github", "sarif") else ""
    show(FORMATS[options.format](replace(report, prefix=prefix)))
    failing = ("error", "warning") if options.strict else ("error",)
    return int(any(finding.severity in failing for finding in report.outcome.findings))


def _check(opened: OpenRepository, options: Namespace) -> Report:
    commit = options.since is not None and resolve_revision(options.repo, options.since)
    flags = [Excuse(rule=rule) for rule in options.ignore]
    schemas = SchemaFolders(options.schemas, options.repo)

    def load_and_check(checkout: Checkout, *, stated_only: bool = False) -> tuple[Followed, Outcome]:
        followed = opened.follow(checkout)
        if not options.entry:
            require_clusters_of_steps(opened.steps, [*followed.clusters, *followed.others])
        followed.repository.excuses = [*flags, *opened.excuses]
        followed.repository.given_schemas = schemas.find
        return followed, run_checks(followed, opened.steps, progress, stated_only=stated_only)

    followed, outcome = load_and_check(opened.checkout)
    units = [*followed.repository.units]
    notes: list[Finding] = []
    if options.fix and any(finding.edit for finding in outcome.findings):
        from krmkit.write.fix import fix, lost_warnings

        stated = run_checks(followed, opened.steps, progress, stated_only=True)
        notes, has_written = fix(followed, outcome, stated, lambda copy: load_and_check(copy, stated_only=True))
        if has_written:
            opened = OpenRepository(options, wants_others=True)
            earlier, (followed, outcome) = outcome, load_and_check(opened.checkout)
            notes += lost_warnings(earlier, followed, outcome)
            units += followed.repository.units
    outcome.findings = [finding for finding in outcome.findings if finding.severity != "info"]
    repository = followed.repository
    judged = flags if options.entry or options.cluster else repository.excuses
    outcome.extend(_judge_excuses(judged, followed, outcome, flags))
    old: list[Finding] = []
    if commit:
        with checked_out(options.repo, commit) as folder:
            revision = EarlierRevision(options, folder, opened)
            repository.new_excuses = revision.new_excuses()
            new = _new_findings(revision, followed, outcome) if outcome.findings else []
        kept = set(map(id, new))
        outcome.findings, old = new, [finding for finding in outcome.findings if id(finding) not in kept]
        outcome.extend(run_rules(Cluster(repository=repository), [_NEW_EXCUSE], excuses=flags))
    outcome.findings = notes + outcome.findings
    return Report(without_secret_variables(outcome, units), repository, options.since, old)


def _new_findings(revision: EarlierRevision, today: Followed, outcome: Outcome) -> list[Finding]:
    """Return the findings that the revision did not have. Only the topics that they concern are run on it."""
    try:
        followed = revision.follow(today)
    except KrmError as error:
        why = f"it cannot be checked, so every finding counts as new: {error.results[0].problem}"
        outcome.gaps.append(Gap(what="the revision of --since", why=why))
        return outcome.findings
    followed.repository.given_schemas = today.repository.given_schemas
    followed.repository.excuses = excuses = revision.opened.excuses
    topics = {finding.topic for finding in outcome.findings}
    topics |= {excuse.rule.partition("/")[0] for excuse in today.repository.unused_excuses}
    old = run_checks(followed, revision.opened.steps, progress, topics=topics)
    old.extend(_judge_excuses(excuses, followed, old))
    names = renamed_clusters(followed, today, revision.files)
    return revision.new_findings(outcome.findings, [*old.findings, *(found for found, _ in old.excused)], names)


def _judge_excuses(
    excuses: Sequence[Excuse], followed: Followed, outcome: Outcome, flags: Sequence[Excuse] = ()
) -> Outcome:
    """Warn of the exclusions that match no file, and of the excuses that match no finding."""
    files, repository = followed.checkout.files, followed.repository
    unmatched = [one for one in excuses if one.rule == EXCLUDE and not any(is_selected(f, one.paths) for f in files)]
    judged = (one for one in excuses if one.reason != SKIP_REASON and one.rule not in (_UNUSED_EXCUSE, _NEW_EXCUSE))
    repository.unused_excuses = unmatched + outcome.unused(one for one in judged if not unknown_rule(one.rule))
    return run_rules(Cluster(repository=repository), [_UNUSED_EXCUSE], excuses=flags)
