"""Finds secrets in the clear, and encrypted data that is damaged or cannot be opened. It needs no key."""

import os
from typing import Annotated

from msgspec import Meta

from krm_sdk import Config, Location, ResourceList
from krmkit.load.source_fields import ParsedFiles
from krmkit.load.trace import trace_among
from krmkit.model.excuse import Excuse
from krmkit.model.resource import Resource
from krmkit.model.settings import Settings
from krmkit.root import Root
from krmkit.rules.runner import run_rules
from krmkit.steps.engine.contract import Implementation
from krmkit.steps.engine.item_sources import ItemSources
from krmkit.steps.engine.step import Step

__all__ = ["IMPLEMENTATION"]

EXAMPLE = """\
apiVersion: krmkit.dev/v1
kind: CheckSops
metadata:
  name: encryption
"""


class Spec(Config, frozen=True):
    """Checks, with no key, that secrets are encrypted, for the right recipients, and in a form that can be opened."""

    ignore: Annotated[
        list[str], Meta(description="Files to leave unchecked, as globs from the step's folder. `*` also matches `/`.")
    ] = []


def excuses(spec: Spec, settings: Settings) -> list[Excuse]:
    globs = ((number, os.path.join(settings.directory, glob)) for number, glob in enumerate(spec.ignore))
    return [Excuse(rule="secrets", paths=(glob,), at=settings.at("ignore", number)) for number, glob in globs]


def run(resources: ResourceList, spec: Spec, step: Step) -> None:
    sources, cluster = ItemSources(step, whole=False), step.as_cluster()
    cluster.root = Root(named, exactly=True) if (named := os.environ.get("KRMKIT_ROOT")) else None
    cluster.resources = [sources.resource_of(item) for item in resources.items]
    cluster.source_files = sources.finder.files_of
    met = dict.fromkeys(map(cluster.source_files, cluster.resources))
    cluster.files = list({name: None for files in met for name in files.names})
    files = ParsedFiles(cluster.root)

    def trace(resource: Resource, at: Location) -> Location:
        """Find the line in a file of the build, unless the item was read from a file and knows it."""
        if resource.item.source and not resource.build:
            return at
        inputs = sources.finder.files_of(resource)
        return trace_among(resource, list(inputs.names), inputs.kustomizations, at, files)

    resources.results += run_rules(cluster, ["secrets"], excuses=excuses(spec, step.config), trace=trace).to_results()


IMPLEMENTATION = Implementation(Spec, run, EXAMPLE, excuses=excuses)
