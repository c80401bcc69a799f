"""`krmkit render`."""

import os
from argparse import Namespace
from contextlib import ExitStack

from krm_sdk import KrmError, Results
from krmkit.files import STEPS_FILE
from krmkit.load.builds import HelmSettings
from krmkit.report.terminal import report, show
from krmkit.root import is_under
from krmkit.steps.inputs import Inputs
from krmkit.write.transaction import commit, locked

from .destination import Rendered, Renderer


def render_command(options: Namespace, helm: HelmSettings) -> int:
    root = options.output and os.path.realpath(options.output)
    # Inputs in the output folder are read under its lock. Others are read first, so a slow pipe blocks no render.
    reads_output = root and any(os.path.exists(p) and is_under(os.path.realpath(p), root) for p in options.paths)
    with ExitStack() as lock:
        if reads_output and not options.check:
            lock.enter_context(locked(root, report))
        inputs = Inputs(
            options.paths,
            options.config,
            skip=options.output,
            helm=helm,
            jobs=options.jobs,
            allow_empty=options.allow_empty,
            subfolders=options.subfolders,
        )
        warnings = Results(inputs.warnings)
        if not (inputs.steps or inputs.listed_steps):
            warnings.warning(f"no steps to run; put them in {STEPS_FILE} in the folder, or give -c FILE")
        report(warnings)
        if root and not reads_output and not options.check:
            lock.enter_context(locked(root, report))
        with inputs.built.placing():
            parts = _render(Renderer(inputs, options))
        said = [*warnings, *(result for part in parts for result in part.results)]
        if options.check:
            show("".join(part.text for part in parts))
        if options.strict and any(result.severity == "warning" for result in said):
            raise KrmError("--strict fails on the warnings above")
        if staged := [part.staged for part in parts if part.staged]:
            commit(staged[0], staged[1:])
    if any(part.is_changed for part in parts):
        raise KrmError(f"{options.output} is out of date; run this command without --check")
    if not options.check:
        show("".join(part.text for part in parts))
    return 0


def _render(renderer: Renderer) -> list[Rendered]:
    """Return the output folder's own part, and then each subfolder's."""
    if renderer.options.each_cluster:
        from .render_fleet import FleetRender

        return FleetRender(renderer).render()
    inputs, folder = renderer.inputs, renderer.root_folder()
    outcome = inputs.built.run(inputs.manifests, inputs.context, inputs.steps, renderer.new_run(folder))
    rendered = renderer.finish(outcome, folder)
    rendered.results.raise_if_failed()
    report(rendered.results)
    return [rendered]
