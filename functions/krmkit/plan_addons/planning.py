"""Builds the plan from the settings and the list. It knows no backend."""

from krm_sdk import Results
from krmkit.engine.step import Step
from krmkit.wording import listing

from .inputs import Inputs, payload_copy
from .moving import check_credentials, move_controllers
from .order import Ordered, in_order
from .plan import Plan, Planned
from .selection import leftovers, refuse_cluster_objects, select
from .spec import Spec
from .target import UPGRADING_FROM, find_target, is_upgrading


def build_plan(spec: Spec, inputs: Inputs, step: Step, results: Results) -> Plan | None:
    """None if anything has failed, once every problem that can be found is reported."""
    ordered: list[Ordered] = []
    target, upgrading = None, False
    with results.collecting():
        ordered = in_order(spec.addons, step)
    chosen = select(spec.addons, inputs, step, results)
    with results.collecting():
        target = find_target(spec, inputs, step)
        refuse_cluster_objects(chosen, target, results)
        upgrading = is_upgrading(target, spec, step, results)
    if target is None or results.failed:
        return None

    addons = []
    for declared in ordered:
        originals = chosen.get(declared.addon.name, [])
        planned = Planned(*declared, [payload_copy(item) for item in originals], [], originals)
        with results.collecting():
            is_moved = planned.addon.placement == "management"
            addons.append(move_controllers(planned, target, spec, inputs, step, results) if is_moved else planned)
    check_credentials(addons, step, results)
    if results.failed:
        return None
    for planned in addons:
        _warn_of_missing_namespaces(planned, results)
    taken = {*target.objects, *(item for planned in addons for item in planned.originals)}
    spaces = {item.namespace for planned in addons for item in planned.workload} - {"", target.namespace}
    others = leftovers(taken, spaces, inputs, results, warn=bool(chosen))
    plan = Plan(target, addons, upgrading, [*target.objects, *others])
    _explain_inactive_order(plan, step, results)
    return plan


def _warn_of_missing_namespaces(planned: Planned, results: Results) -> None:
    built_in = ("", "apps", "batch", "policy", "rbac.authorization.k8s.io")
    bare = [item for item in planned.workload if not item.namespace and item.group in built_in]
    if names := [item.location for item in bare if not item.is_cluster_scoped]:
        problem = f"{listing(names)} of the addon {planned.name} name no namespace, and the manager supplies none"
        results.warning(f"{problem}; set metadata.namespace")


def _explain_inactive_order(plan: Plan, step: Step, results: Results) -> None:
    if not plan.upgrading and (names := listing(planned.name for planned in plan.upgraded("before"))):
        results.info(
            f"upgrade: before is inactive for {names}, as a new cluster cannot wait for its addons; when you change "
            f"the cluster's version, set upgradingFrom, or the annotation {UPGRADING_FROM} on the cluster",
            step.at("upgradingFrom"),
        )
