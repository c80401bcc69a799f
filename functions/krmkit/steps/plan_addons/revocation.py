"""Makes sure that no generated role binding stays on a cluster once the plan no longer delivers it."""

from collections.abc import Iterable

from krm_sdk import KubeObject, Results
from krmkit.kube.grants import REVOCABLE, is_binding, is_revocable
from krmkit.kube.marks import generator_of
from krmkit.steps.engine.step import Step
from krmkit.wording import listing

from .delivery import Delivery
from .history import REVOKED, place_of
from .plan import Plan, Planned
from .spec import Spec


def mark_generated_bindings(planned: Planned) -> None:
    """Annotate the copies of generated bindings, since the plan's own mark replaces that of their step."""
    written = {item.identity for item in planned.originals if not generator_of(item)}
    for item in filter(is_binding, planned.workload):
        if item.identity not in written and item.has("subjects"):
            item.set_annotation(REVOCABLE, "true")


def emptied_bindings(plan: Plan) -> list[KubeObject]:
    """Return, with no subjects, each generated binding that the last render delivered and this one does not.

    Applying these revokes without deleting. The last render's empty ones stay, as a cluster may not have them yet.
    """
    emptied = []
    for addon, _, old in _dropped_bindings(plan):
        if is_revocable(old) or addon == REVOKED:
            metadata = {"name": old.name, **({"namespace": old.namespace} if old.namespace else {})}
            header = {"apiVersion": old.api_version, "kind": old.kind, "metadata": metadata}
            emptied.append(item := KubeObject({**header, "roleRef": old.get("roleRef"), "subjects": []}))
            item.sensitive = old.sensitive
    return sorted(emptied, key=lambda item: item.identity)


def refuse_lasting_bindings(plan: Plan, delivery: Delivery, spec: Spec, step: Step, results: Results) -> None:
    """Fail if a generated binding leaves the plan and nothing prunes it. No file is written, so it fails again."""
    kept = set(map(place_of, delivery.management))
    lasting: dict[str, list[str]] = {}
    # ClusterResourceSets empty them, and those are the only plan that can stand beside one of HelmChartProxies.
    has_second_plan = any(mark.startswith(f"{step.kind}/") for mark in step.run.marks - {step.mark})
    is_emptied = spec.backend == "crs" or (spec.backend == "caaph" and has_second_plan)
    for addon, unit, old in () if is_emptied else _dropped_bindings(plan):
        # Argo CD deletes what an Application with a finalizer has applied.
        is_pruned = place_of(unit) in kept or unit.get("metadata", "finalizers")
        if is_revocable(old) and not (is_pruned and unit.kind != "ClusterResourceSet"):
            lasting.setdefault(addon, []).append("(hidden)" if old.sensitive else old.name)
    for addon, names in lasting.items():
        problem = f"this render drops the addon {addon}, and its bindings {listing(names)} would go on granting"
        entry = f"{{name: {addon}, state: absent, clusterSelector: krmkit.dev/cluster={plan.target.name}}}"
        fix = f"first uninstall it with the entry {entry}, or keep it for one commit without those bindings"
        results.error(f"{problem}; {fix}", step.at("addons"))


def _dropped_bindings(plan: Plan) -> Iterable[tuple[str, KubeObject, KubeObject]]:
    current = {item.identity for planned in plan.addons for item in planned.workload}
    earlier = plan.history.on_workload_cluster("RoleBinding")
    return [(addon, unit, old) for addon, unit, old in earlier if is_binding(old) and old.identity not in current]
