"""Reads the input of `krmkit render` as clusters, for a folder that no Flux or Argo CD applies as it stands."""

import os
from argparse import Namespace
from contextlib import chdir

from krmkit.definitions import find_definitions
from krmkit.files import STEPS_FILE
from krmkit.model.cluster import Cluster
from krmkit.model.gap import Gap
from krmkit.model.resource import Resource
from krmkit.root import Root
from krmkit.steps.engine.caller import Caller
from krmkit.steps.engine.outcome import run_on_copies
from krmkit.steps.engine.run import Declaration, Run
from krmkit.steps.fleet.division import Fleet
from krmkit.steps.inputs import Inputs


def unrendered_clusters(options: Namespace, root: Root) -> list[tuple[Cluster, list[Declaration]]]:
    """Return each cluster with its steps, after those of them that grant access. The others may need a key."""
    configs = [os.path.relpath(os.path.realpath(name), root.path) for name in options.config]
    with chdir(root.path):
        inputs = Inputs([os.curdir], configs or [STEPS_FILE], jobs=options.jobs)
        names = [definition.name for definition in find_definitions([*inputs.context, *inputs.manifests])]
        if len(names) < 2:
            return [(_cluster("".join(names) or "default", inputs, None, root), inputs.steps)]
        fleet = Fleet(inputs)
        return [(_cluster(name, inputs, fleet, root), fleet.steps.share(name)) for name in fleet.clusters]


def _cluster(name: str, inputs: Inputs, fleet: Fleet | None, root: Root) -> Cluster:
    run = Run(Caller(), origins=inputs.origins)
    manifests, context, steps = inputs.manifests, inputs.context, inputs.steps
    if fleet:
        run.cluster, run.fleet, run.fleet_items, run.audiences = name, fleet.definitions, fleet.items, fleet.audiences
        manifests, context, steps = fleet.manifests.share(name), fleet.context.share(name), fleet.steps.share(name)
    outcome = run_on_copies(manifests, context, [step for step in steps if step.function.kind == "ExpandAdmins"], run)
    applied = [item for item in manifests if not item.is_local_config] if outcome.failed else outcome.printed
    local = [*context, *(item for item in manifests if item.is_local_config)]
    resources, companions = (
        [Resource(item, (file := run.origin_of(item).file) and os.path.normpath(file)) for item in items]
        for items in (applied, local)
    )
    gaps = [Gap.of(result) for result in outcome.results if result.severity == "error"]
    if any(step.function.kind == "PlanAddons" for step in steps):
        why = "the plan was not run, so a cluster is listed with every manifest that it may get, and with no chart"
        gaps.append(Gap(what="PlanAddons", why=why, advice="run this on the rendered folder"))
    return Cluster(name, resources, companions, gaps=gaps, root=root)
