"""`krmkit render`, for one cluster or for each."""

import os
from argparse import Namespace

from krm_sdk import KrmError, Result
from krmkit.engine.caller import Caller
from krmkit.engine.outcome import Outcome
from krmkit.engine.redaction import without_names
from krmkit.engine.run import Run
from krmkit.output.folder import Output, as_stream
from krmkit.output.terminal import progress, report, show, wants_colour
from krmkit.sources.inputs import STEPS_FILE, Inputs


def render_command(inputs: Inputs, options: Namespace) -> int:
    report(inputs.warnings)
    if not inputs.steps:
        report([Result("warning", f"no steps to run; put them in {STEPS_FILE} in the folder, or give -c FILE")])
    with inputs.review.placing(), Output(inputs.files, plaintext=options.write_plaintext) as output:
        text = (_each_cluster if options.each_cluster else _once)(inputs, options, output)
    show(text)
    return 0


def _once(inputs: Inputs, options: Namespace, output: Output) -> str:
    outcome = inputs.review.run(inputs.manifests, inputs.context, inputs.steps, _run(inputs, options))
    if outcome.failed:
        raise KrmError.from_results(outcome.results)
    report(outcome.results)
    if options.output:
        try:
            output.stage(options.output, outcome)
        except KrmError as error:
            raise KrmError.from_results(without_names(error.results, outcome.secret_names)) from None
    if options.diff:
        return _diff(outcome)
    return "" if options.output else as_stream(outcome.printed)


def _each_cluster(inputs: Inputs, options: Namespace, output: Output) -> str:
    from krmkit.fleet.division import Fleet

    fleet = Fleet(inputs)
    part, parts = options.shard or (1, 1)
    names = fleet.clusters[part - 1 :: parts]
    failed = []
    diffs = []
    for number, name in enumerate(names, 1):
        progress(f"{number}/{len(names)} {name}")
        shares = fleet.manifests.share(name), fleet.context.share(name), fleet.steps.share(name)
        run = _run(inputs, options, name)
        run.fleet = fleet.definitions
        outcome = inputs.review.run(*shares, run)
        try:
            if options.output and not outcome.failed:
                output.stage(os.path.join(options.output, name), outcome, inside=options.output)
            if options.diff and not outcome.failed:
                diffs.append(_diff(outcome, f"{name}: "))
        except KrmError as error:
            outcome.results.extend(without_names(error.results, outcome.secret_names))
        report(outcome.results, f"{name}: ")
        if outcome.failed:
            failed.append(name)
    progress("")
    if failed:
        raise KrmError(f"{len(failed)} of {len(names)} clusters failed, so no file was written: {', '.join(failed)}")
    if options.output:
        output.stage_fleet(options.output, fleet.clusters)
    return "".join(diffs)


def _run(inputs: Inputs, options: Namespace, cluster: str | None = None) -> Run:
    caller = Caller(honours_paths=options.output is not None or options.each_cluster)
    return Run(caller, cluster, kustomizations=inputs.kustomizations, origins=inputs.origins)


def _diff(outcome: Outcome, prefix: str = "") -> str:
    from krmkit.output.diff import describe_changes

    return describe_changes(outcome, colour=wants_colour(), prefix=prefix)
