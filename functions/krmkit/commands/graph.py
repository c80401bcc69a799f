"""`krmkit graph`."""

from collections.abc import Sequence

from krm_sdk import KrmError, KubeObject, ResourceList, Results
from krmkit.files import STEPS_FILE
from krmkit.report.terminal import report, show
from krmkit.steps.engine.caller import Caller
from krmkit.steps.engine.cluster_filter import ClusterFilter
from krmkit.steps.engine.contract import implementation_of
from krmkit.steps.engine.pipeline import run_steps
from krmkit.steps.engine.registry import FUNCTIONS
from krmkit.steps.engine.run import Declaration, Run
from krmkit.steps.engine.step import Step
from krmkit.steps.inputs import Inputs


def graph_command(inputs: Inputs, *, each_cluster: bool) -> int:
    if not any(implementation_of(step.function).graph for step in inputs.steps):
        kinds = " or ".join(function.kind for function in FUNCTIONS if implementation_of(function).graph)
        raise KrmError(f"nothing to draw; add a {kinds} step to {STEPS_FILE} or a -c file")
    caller = Caller(honours_paths=True)
    parts = {"": ([*inputs.context, *inputs.manifests], inputs.steps, Run(caller, origins=inputs.origins))}
    if each_cluster:
        from krmkit.steps.fleet.division import Fleet

        fleet = Fleet(inputs)
        parts = {
            name: (
                [*fleet.context.share(name), *fleet.manifests.share(name)],
                fleet.steps.share(name),
                Run(caller, name, fleet.definitions, fleet.items, fleet.audiences, origins=inputs.origins),
            )
            for name in fleet.clusters
        }
    report(inputs.warnings)
    charts, failed = [], False
    for name, (items, steps, run) in parts.items():
        drawn, results = _draw(items, steps, run)
        report((result for result in inputs.built.place(results) if result.severity != "info"), name and f"{name}: ")
        charts += [f"%% {name}\n{chart}" if name else chart for chart in drawn]
        failed |= results.failed
    if not failed:
        show("\n".join(charts))
    return int(failed)


def _draw(items: list[KubeObject], steps: Sequence[Declaration], run: Run) -> tuple[list[str], Results]:
    """Return the steps' charts. A step that draws is not run, since its findings must not stop the picture."""
    resources = ResourceList(item.copy() for item in items)
    charts: list[str] = []
    waiting: list[Declaration] = []
    for step in ClusterFilter(resources, run).steps(steps):
        if (draw := implementation_of(step.function).graph) is None:
            waiting.append(step)
            continue
        run_steps(resources, waiting, run)
        waiting = []
        if resources.failed:
            break
        with resources.collecting():
            charts.append(draw(resources, step.spec, Step(step, resources, run)))
    return charts, resources.results
