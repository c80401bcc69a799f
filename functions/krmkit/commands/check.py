"""`krmkit check`: follows a repository as its manager would, and reports what the steps find."""

import os
from argparse import Namespace
from contextlib import chdir

from krm_sdk import KrmError, Location, Result
from krmkit.failure import explain
from krmkit.files import STEPS_FILE
from krmkit.report.formats import FORMATS, Finding, Report
from krmkit.report.terminal import progress, show
from krmkit.root import Root, confined_to
from krmkit.steps.inputs import Inputs
from krmkit.load.programs import find_program, unwinding_on_signals
from krmkit.load.checkout import Checkout
from krmkit.load.repository import Followed, Shape, config_to_write, follow
from krmkit.wording import listing

from .verdicts import Verdict, judge, judge_files, require_checking_steps

_NOTHING = (
    "found nothing to check: no Flux Kustomization or Argo CD Application applies anything of this repository; "
    "run it at the repository's root, or name the folder that is applied with --entry"
)


def check_command(options: Namespace) -> int:
    try:
        if not os.path.isdir(options.repo):
            raise KrmError("this is not a folder; give the repository's root", Location(file=options.repo))
        configs = [os.path.relpath(os.path.abspath(name), os.path.realpath(options.repo)) for name in options.config]
        entries = [_from_root(entry, options.repo) for entry in options.entry]
        with unwinding_on_signals(), chdir(options.repo):
            checkout = Checkout()
            with confined_to(os.curdir, checkout.ignored):
                report = _check(checkout, configs, entries, options)
    except (KrmError, OSError) as error:
        report = Report([Finding(result) for result in explain(error)])
    progress("")
    show(FORMATS[options.format](report))
    failing = ("error", "warning") if options.strict else ("error",)
    return int(any(finding.result.severity in failing for finding in report.findings))


def _from_root(entry: str, root: str) -> str:
    """An entry starts at the root. One that the shell completed from the working directory works too."""
    if os.path.isabs(entry) or (not os.path.exists(os.path.join(root, entry)) and os.path.exists(entry)):
        return os.path.relpath(os.path.realpath(entry), os.path.realpath(root))
    return entry


def _check(checkout: Checkout, configs: list[str], entries: list[str], options: Namespace) -> Report:
    find_program("kustomize")
    if not configs and os.path.lexists(STEPS_FILE):
        Root(os.curdir, exactly=True).resolve(STEPS_FILE)
        configs = [STEPS_FILE]
    inputs = Inputs([], configs)
    require_checking_steps(inputs.steps)
    shape = Shape(entries, inputs.repository, inputs.context, wants_others=options.fix, top=os.getcwd())

    def look(checkout: Checkout, stated_only: bool = False) -> tuple[Followed, list[Verdict]]:
        followed = follow(checkout, shape, options.jobs, progress)
        require_checking_steps(inputs.steps, followed.clusters or None)
        verdicts = []
        for verdict in judge(followed, inputs.steps, inputs.context, stated_only=stated_only):
            progress(f"checked {verdict.cluster.name}")
            verdicts.append(verdict)
        return followed, verdicts

    followed, verdicts = look(checkout)
    findings: list[Finding] = []
    if options.fix and any(verdict.corrected for verdict in verdicts):
        from krmkit.write.fix import fix, lost_warnings

        def look_at_copy(copy: Checkout) -> tuple[Followed, list[Verdict]]:
            with confined_to(os.curdir, set()):
                return look(copy, stated_only=True)

        stated = list(judge(followed, inputs.steps, inputs.context, stated_only=True))
        findings, has_written = fix(followed, verdicts, stated, look_at_copy)
        if has_written:
            earlier, (followed, verdicts) = verdicts, look(Checkout())
            findings += lost_warnings(earlier, followed, verdicts)

    in_files, coverage = judge_files(followed.checkout.files, inputs.steps)
    findings += [Finding(result, name) for name, results in followed.results.items() for result in results]
    gaps = followed.gaps | coverage.gaps
    for verdict in verdicts:
        name = verdict.cluster.name
        findings += [Finding(result, name) for result in verdict.results if result.severity != "info"]
        gaps |= {
            f"{what} in {name}" if len(verdicts) > 1 and not what.endswith(name) else what: why
            for what, why in verdict.coverage.gaps.items()
            if not verdict.cluster.is_only_a_hub
        }
        coverage.addons |= verdict.coverage.addons
        coverage.encrypted_files |= verdict.coverage.encrypted_files
    # A line that is at fault in a cluster's object is reported once, with that cluster.
    said = {_line_of(finding.result) for finding in findings if finding.result.severity == "error"}
    repeated = {(finding.result.location.file, finding.result.message) for finding in findings}
    findings += [
        Finding(result)
        for result in in_files
        if _line_of(result) not in said
        and (result.location.field or (result.location.file, result.message) not in repeated)
    ]
    findings += _unclear_pairs(followed, verdicts)

    built = [unit for unit in followed.units if unit.is_built]
    objects = sum(len(unit.objects) for unit in built)
    if not any(unit.objects or (unit.declared_by and unit.declared_by.item.kind == "Application") for unit in built):
        # A tree that fails to start has said why, unless its folder is not even here.
        is_explained = any(results.failed for results in followed.results.values())
        if not (is_explained and any(os.path.isdir(unit.folder) for unit in followed.units)):
            findings.append(Finding(Result("error", _NOTHING)))
    distinct = list({(str(finding.result), finding.cluster): finding for finding in findings}.values())
    return Report(
        distinct,
        len(built),
        objects,
        len(coverage.encrypted_files),
        tuple(sorted(coverage.addons)),
        tuple(gaps.items()),
    )


def _line_of(result: Result) -> tuple[str, int | None]:
    return result.location.file, result.location.line


def _unclear_pairs(followed: Followed, verdicts: list[Verdict]) -> list[Finding]:
    """An error if a cluster went without a definition while the repository has one to spare."""
    lacking = [
        verdict.cluster.name
        for verdict in verdicts
        if verdict.coverage.lacks_definition and not (verdict.cluster.is_settled or verdict.cluster.is_only_a_hub)
    ]
    # A management cluster applies the definitions of others, so those raise no doubt.
    spare = [candidate for candidate in followed.unpaired if not candidate.is_applied]
    if not lacking or not spare:
        return []
    files = listing(dict.fromkeys(candidate.file for candidate in spare), 20)
    message = (
        f"cannot tell which definition is that of {listing(lacking, 20)}; write this into {STEPS_FILE}, with one of "
        f"{files} for each FILE, or no definition where there is none: {config_to_write(followed)}"
    )
    return [Finding(Result("error", message, Location(file=spare[0].file, line=1)))]
