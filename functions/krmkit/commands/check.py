"""`krmkit check`: follows a repository as its manager would, and reports what the rules find."""

from argparse import Namespace

from krm_sdk import KrmError
from krmkit.failure import explain
from krmkit.load.checkout import Checkout
from krmkit.load.repository import Followed
from krmkit.load.signals import unwinding_on_signals
from krmkit.model.cluster import Cluster
from krmkit.model.finding import Finding
from krmkit.report.formats import FORMATS, Report
from krmkit.report.terminal import progress, show
from krmkit.rules.masking import without_secret_variables
from krmkit.rules.runner import Outcome, run_rules

from .repository import OpenRepository
from .run_checks import require_checking_steps, run_checks


def check_command(options: Namespace) -> int:
    try:
        with unwinding_on_signals():
            report = _check(OpenRepository(options, wants_others=options.fix), options)
    except (KrmError, OSError) as error:
        failed = Cluster(failures=[Finding.of(result) for result in explain(error)])
        report = Report(run_rules(failed, ["coverage/cannot-start"]))
    progress("")
    show(FORMATS[options.format](report))
    failing = ("error", "warning") if options.strict else ("error",)
    return int(any(finding.severity in failing for finding in report.outcome.findings))


def _check(opened: OpenRepository, options: Namespace) -> Report:
    require_checking_steps(opened.steps)

    def load_and_check(checkout: Checkout, *, stated_only: bool = False) -> tuple[Followed, Outcome]:
        followed = opened.follow(checkout)
        if not options.entry:
            require_checking_steps(opened.steps, [*followed.clusters, *followed.others])
        return followed, run_checks(followed, opened.steps, progress, stated_only=stated_only)

    followed, outcome = load_and_check(opened.checkout)
    units = [*followed.repository.units]
    notes: list[Finding] = []
    if options.fix and any(finding.edit for finding in outcome.findings):
        from krmkit.write.fix import fix, lost_warnings

        stated = run_checks(followed, opened.steps, progress, stated_only=True)
        notes, has_written = fix(followed, outcome, stated, lambda copy: load_and_check(copy, stated_only=True))
        if has_written:
            earlier, (followed, outcome) = outcome, load_and_check(Checkout(options.repo))
            notes += lost_warnings(earlier, followed, outcome)
            units += followed.repository.units
    outcome.findings = notes + [finding for finding in outcome.findings if finding.severity != "info"]
    return Report(without_secret_variables(outcome, units), followed.repository)
