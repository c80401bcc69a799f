from graphlib import CycleError, TopologicalSorter

from krmkit.model.resource import Resource
from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.wiring.flux_references import DEPENDENCY, flux_references
from krmkit.wiring.known import Known
from krmkit.wiring.reference import Reference


@rule("wiring/dependency-cycle", severity="error")
def dependency_cycle(cluster: Cluster) -> Found:
    """Kustomizations or HelmReleases depend on each other in a circle.

    Each waits until the next is ready, so Flux applies none of them. Remove one of the `dependsOn` entries.
    """
    waits: dict[Resource, dict[Resource, Reference]] = {}
    for reference in flux_references(cluster, DEPENDENCY):
        if target := cluster.once(Known).declared(reference):
            waits.setdefault(reference.holder, {})[target] = reference
    while True:
        try:
            TopologicalSorter(waits).prepare()
            return
        except CycleError as error:
            circle = error.args[1][::-1]
        reference = waits[circle[0]][circle[1]]
        problem = f"these wait for each other: {' -> '.join(one.item.name for one in circle)}"
        yield Finding(problem=problem, advice="remove one of the entries", at=reference.at, resource=reference.holder)
        for resource in circle:
            waits.pop(resource, None)
