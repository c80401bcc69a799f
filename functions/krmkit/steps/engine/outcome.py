"""Runs the steps over the inputs, and decides what is printed."""

from collections.abc import Iterable, Set
from functools import lru_cache
from typing import NamedTuple

from krm_sdk import KubeObject, ResourceList, Results
from krmkit.kube.marks import GENERATED_BY

from .contract import implementation_of
from .pipeline import run_steps
from .run import Declaration, Run


class Outcome(NamedTuple):
    printed: list[KubeObject]
    results: Results
    # Each input, with the item that the steps worked on in its place.
    working_copies: dict[KubeObject, KubeObject]

    # To be kept out of whatever is shown of this outcome, with `redaction.hide_names`.
    secret_names: Set[str] = frozenset()

    @property
    def failed(self) -> bool:
        return self.results.failed


def run_on_copies(
    manifests: list[KubeObject], context: list[KubeObject], steps: Iterable[Declaration], run: Run
) -> Outcome:
    """Run the steps on copies of the inputs, so that the clusters of a fleet can share the originals."""
    working_copies = {item: item.copy() for item in (*context, *manifests)}
    resources = ResourceList(working_copies.values())
    steps = list(steps)
    run_steps(resources, steps, run)
    if resources.failed:
        return Outcome([], resources.results, working_copies)
    for document in context:
        item = working_copies[document]
        if not item.sensitive and item.to_yaml() != document.to_yaml():
            resources.error(
                "a step changed this object, but nothing from -c is printed; move it to the manifests", item
            )
    printed = []
    for item in resources.items:
        with resources.collecting():
            if not item.is_local_config:
                printed.append(item)
    # A plan protects the Namespaces that it sends to the management cluster.
    if not any(implementation_of(step.function).addresses_management for step in steps):
        _protect_cluster_namespaces(printed, resources, run)
    kept = set(printed)
    for group in _duplicates(tuple(manifests)):
        _report_duplicates([item for item in group if working_copies[item] in kept], run, resources.results)
    if run.previous_output():
        from .last_render import compare_with_last_render

        compare_with_last_render(resources, printed, run)
    return Outcome(printed, resources.results, working_copies, run.secret_names)


def _protect_cluster_namespaces(printed: list[KubeObject], resources: ResourceList, run: Run) -> None:
    """Annotate each Namespace that holds clusters, so that neither Flux nor Argo CD prunes it."""
    if namespaces := [item for item in printed if item.is_kind("Namespace", group="")]:
        from krmkit.definitions import find_definitions
        from krmkit.definitions.namespaces import cluster_namespaces, protection_for

        names = run.audiences.namespaces if run.audiences else cluster_namespaces(find_definitions(resources.items))
        for item in (item for item in namespaces if item.name in names):
            with resources.collecting():
                item.update({("metadata", "annotations", key): text for key, text in protection_for(item).items()})


def _report_duplicates(group: list[KubeObject], run: Run, results: Results) -> None:
    for other in group[1:]:
        place = run.origin_of(group[0]).file or group[0].source
        if run.audiences and other.get() != group[0].get():
            results.error(defined_twice(place), other)
        else:
            results.warning(f"it is also in {place}, and whichever is applied last wins; keep one", other)


def defined_twice(first: str) -> str:
    return f"{first} defines this object differently, and one would overwrite the other; rename one, or keep one"


# The clusters of a fleet mostly have the same manifests.
@lru_cache(maxsize=1)
def _duplicates(manifests: tuple[KubeObject, ...]) -> list[list[KubeObject]]:
    """Return the groups of objects with one identity. Generated ones may repeat, in different clusters' folders."""
    groups = ResourceList(item for item in manifests if not item.may_contain(GENERATED_BY)).duplicates()
    return [group for group in groups if group[0].name]
