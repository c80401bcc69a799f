"""`krmkit check`: follows a repository as its manager would, and reports what the rules find."""

import os
from argparse import Namespace

from krm_sdk import KrmError, Location
from krmkit.failure import explain
from krmkit.files import STEPS_FILE
from krmkit.load.checkout import Checkout
from krmkit.load.programs import find_program
from krmkit.load.repository import Followed, Shape, follow
from krmkit.load.signals import unwinding_on_signals
from krmkit.model.cluster import Cluster
from krmkit.model.finding import Finding
from krmkit.report.formats import FORMATS, Report
from krmkit.report.terminal import progress, show
from krmkit.rules.masking import without_secret_variables
from krmkit.rules.runner import Outcome, run_rules
from krmkit.steps.inputs import Inputs

from .run_checks import require_checking_steps, run_checks


def check_command(options: Namespace) -> int:
    try:
        if not os.path.isdir(options.repo):
            raise KrmError("this is not a folder", Location(file=options.repo), advice="give the repository's root")
        with unwinding_on_signals():
            report = _check(Checkout(options.repo), options)
    except (KrmError, OSError) as error:
        failed = Cluster(failures=[Finding.of(result) for result in explain(error)])
        report = Report(run_rules(failed, ["coverage/cannot-start"]))
    progress("")
    show(FORMATS[options.format](report))
    failing = ("error", "warning") if options.strict else ("error",)
    return int(any(finding.severity in failing for finding in report.outcome.findings))


def _check(checkout: Checkout, options: Namespace) -> Report:
    find_program("kustomize")
    root = checkout.root
    configs = [os.path.relpath(os.path.abspath(name), root.path) for name in options.config]
    if not configs and root.has(STEPS_FILE):
        root.resolve(STEPS_FILE)
        configs = [STEPS_FILE]
    inputs = Inputs([], configs, base=root.path)
    require_checking_steps(inputs.steps)
    entries = [_from_root(entry, root.path) for entry in options.entry]
    shape = Shape(entries, inputs.repository, inputs.context, wants_others=options.fix, top=root.path)

    def load_and_check(checkout: Checkout, *, stated_only: bool = False) -> tuple[Followed, Outcome]:
        followed = follow(checkout, shape, options.jobs, progress)
        require_checking_steps(inputs.steps, followed.clusters)
        return followed, run_checks(followed, inputs.steps, progress, stated_only=stated_only)

    followed, outcome = load_and_check(checkout)
    units = [*followed.repository.units]
    notes: list[Finding] = []
    if options.fix and any(finding.edit for finding in outcome.findings):
        from krmkit.write.fix import fix, lost_warnings

        stated = run_checks(followed, inputs.steps, progress, stated_only=True)
        notes, has_written = fix(followed, outcome, stated, lambda copy: load_and_check(copy, stated_only=True))
        if has_written:
            earlier, (followed, outcome) = outcome, load_and_check(Checkout(root.path))
            notes += lost_warnings(earlier, followed, outcome)
            units += followed.repository.units
    outcome.findings = notes + [finding for finding in outcome.findings if finding.severity != "info"]
    return Report(without_secret_variables(outcome, units), followed.repository)


def _from_root(entry: str, root: str) -> str:
    """Return an entry's path from the root. One that the shell completed from the working directory works too."""
    if os.path.isabs(entry) or (not os.path.exists(os.path.join(root, entry)) and os.path.exists(entry)):
        return os.path.relpath(os.path.realpath(entry), root)
    return entry
