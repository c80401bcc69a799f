"""`krmkit render --each-cluster`."""

from krm_sdk import KrmError, Result, Results
from krmkit.engine.outcome import Outcome
from krmkit.engine.workers import map_in_order, usable_cpus
from krmkit.fleet.division import Fleet
from krmkit.output.terminal import progress, report

from .rendering import Rendered, Renderer


def render_fleet(renderer: Renderer) -> list[Rendered]:
    inputs, options = renderer.inputs, renderer.options
    fleet = Fleet(inputs)
    part, parts = options.shard or (1, 1)
    names = fleet.clusters[part - 1 :: parts]
    root = renderer.root_folder(set(fleet.clusters))
    items = [*inputs.context, *inputs.manifests]
    whole = renderer.finish(Outcome([], Results(), {}), root, rendered_apart=set(names))
    whole.results.raise_if_failed()

    def render(name: str) -> tuple[Rendered, Results]:
        folder = root and root.subfolder(name)
        run = renderer.new_run(folder)
        run.cluster, run.fleet, run.fleet_items = name, fleet.definitions, items
        shares = fleet.manifests.share(name), fleet.context.share(name), fleet.steps.share(name)
        return renderer.finish(inputs.review.run(*shares, run), folder, name), run.fleet_results

    done = [whole]
    said: dict[str, Result] = {}
    with map_in_order(render, names, options.jobs or usable_cpus()) as clusters:
        for number, (name, (rendered, of_fleet)) in enumerate(zip(names, clusters, strict=True), 1):
            report(rendered.results, f"{name}: ")
            progress(f"{number}/{len(names)} {name}")
            said |= {str(result): result for result in of_fleet}
            done.append(rendered)
    progress("")
    whole.results.extend(said.values())
    report(whole.results)
    if failed := [name for name, rendered in zip(names, done[1:], strict=True) if rendered.results.failed]:
        raise KrmError(f"{len(failed)} of {len(names)} clusters failed, so no file was written: {', '.join(failed)}")
    return done
