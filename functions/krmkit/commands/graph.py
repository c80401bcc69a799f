"""`krmkit graph`."""

from krm_sdk import KrmError, ResourceList
from krmkit.engine.caller import Caller
from krmkit.engine.pipeline import run_steps
from krmkit.engine.registry import FUNCTIONS
from krmkit.engine.run import Run
from krmkit.engine.step import Step
from krmkit.output.terminal import report, show
from krmkit.sources.inputs import STEPS_FILE, Inputs


def graph_command(inputs: Inputs) -> int:
    """A step that can draw is drawn and not run: a finding is what the picture is for, and must not stop it."""
    drawing = [number for number, step in enumerate(inputs.steps) if step.function.load().graph]
    if not drawing:
        kinds = " or ".join(function.kind for function in FUNCTIONS if function.load().graph)
        raise KrmError(f"nothing to draw; add a {kinds} step to {STEPS_FILE} or a -c file")
    resources = ResourceList([*inputs.context, *inputs.manifests])
    run = Run(Caller(honours_paths=True), origins=inputs.origins)
    charts = []
    for step in inputs.steps[: drawing[-1] + 1]:
        if draw := step.function.load().graph:
            with resources.collecting():
                charts.append(draw(resources, step.spec, Step(step, resources, run)))
        else:
            run_steps(resources, [step], run)
        if resources.failed:
            break
    report(
        result for result in (*inputs.warnings, *inputs.review.place(resources.results)) if result.severity != "info"
    )
    if resources.failed:
        return 1
    show("\n".join(charts))
    return 0
