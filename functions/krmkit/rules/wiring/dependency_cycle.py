from graphlib import CycleError, TopologicalSorter

from krmkit.model.resource import Resource
from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.wiring.flux_references import DEPENDENCY, flux_references
from krmkit.wiring.known import Known
from krmkit.wiring.reference import Reference, text_at


@rule("wiring/dependency-cycle", severity="error")
def dependency_cycle(cluster: Cluster) -> Found:
    """Kustomizations or HelmReleases depend on each other in a circle.

    Each waits until the next is ready, so Flux applies none of them. Remove one of the `dependsOn` entries.

    It is a warning if a Kustomization depends on one that it applies itself, or on the one that applies it with
    `wait: true`. That may work on a running cluster, but a new one never gets past it.
    """
    waits: dict[Resource, dict[Resource, Reference]] = {}
    for reference in flux_references(cluster, DEPENDENCY):
        if target := cluster.once(Known).declared(reference):
            waits.setdefault(reference.holder, {})[target] = reference
            yield from _with_applier(reference, target)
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


def _with_applier(reference: Reference, target: Resource) -> Found:
    holder, name = reference.holder, target.item.name
    # An entry with a `readyExpr` may ask for less than readiness.
    waits = text_at(target.item, "spec", "wait") == "true" and not holder.item.may_contain("readyExpr")
    if _applies(holder, target):
        problem, advice = f"this waits for {name}, which it applies itself", "remove the entry"
    elif _applies(target, holder) and waits:
        problem, advice = f"{name} applies this and waits for it", f"remove the entry, or turn `wait` off in {name}"
    else:
        return
    yield Finding(problem=problem, advice=advice, at=reference.at, resource=holder, severity="warning")


def _applies(parent: Resource, child: Resource) -> bool:
    applier = child.unit.declared_by if child.unit else None
    return applier is not None and parent is not child and applier.item.identity == parent.item.identity
