"""Warns of addons that a change since the last render orphans or reinstalls."""

from collections.abc import Iterable

from krm_sdk import KubeObject, Results
from krmkit.steps.engine.step import Step
from krmkit.wording import listing

from .delivery import Delivery
from .history import REVOKED, STATE, place_of
from .plan import Plan
from .spec import Spec

# Each manager uninstalls a release, and installs it again, when one of these changes.
_RELEASE_IDENTITY = {
    "HelmChartProxy": ("repoURL", "chartName", "releaseName", "namespace"),
    "HelmRelease": ("chart.spec.chart", "releaseName", "targetNamespace"),
}


def warn_of_changes(plan: Plan, delivery: Delivery, spec: Spec, step: Step, results: Results) -> None:
    declared = {planned.name for planned in plan.addons + plan.absent} | {REVOKED}
    kept = set(map(place_of, delivery.management))
    at = step.at("addons")
    for addon, units in plan.history.units.items():
        # Moved controllers are deleted with their unit, and a ClusterResourceSet's objects are compared one by one.
        left = [unit for unit in units if not unit.is_absent and place_of(unit.item) not in kept]
        effect = remaining_grants_clause(plan.history.held_by(left))
        if left and addon not in declared:
            fix = "put it back with state: absent before you commit this"
            if left[0].item.kind == "ClusterResourceSet":
                fix = "delete its objects by hand"
            elif any(other.name == addon for other in spec.addons):
                fix = "select this cluster again before you commit this, with an override for it that has state: absent"
            problem = f"this render drops the addon {addon}, which stays on the cluster, unmanaged{effect}"
            results.warning(f"{problem}; to uninstall it, {fix}", at)
        elif folders := listing(unit.folder for unit in left if unit.folder.split("/")[0] not in ("", "controllers")):
            problem = f"this render drops {folders}, whose objects are not pruned{effect}"
            results.warning(f"{problem}; delete by hand those that the addon no longer has", at)
    for planned in plan.absent:
        if plan.history.units and planned.name not in plan.history.units:
            problem = f"the last render did not deliver {planned.name}"
            fix = "if an earlier commit dropped it, deliver it once more before you make it absent"
            results.info(f"{problem}, and a manager removes only what it applied; {fix}", at)
    _warn_of_reinstalls(plan, delivery, step, results)


def remaining_grants_clause(orphans: Iterable[KubeObject]) -> str:
    bindings = listing(item.name for item in orphans if item.kind.endswith("RoleBinding") and item.get("subjects"))
    return f", and the bindings {bindings} go on granting" if bindings else ""


def _warn_of_reinstalls(plan: Plan, delivery: Delivery, step: Step, results: Results) -> None:
    earlier = {item.identity: item for item in plan.history.items if item.kind in _RELEASE_IDENTITY}
    for new in (*delivery.management, *(item for items in delivery.folders.values() for item in items)):
        if new.kind not in _RELEASE_IDENTITY or (old := earlier.get(new.identity)) is None:
            continue
        if old.annotation(STATE) or new.annotation(STATE):
            continue
        paths = (("spec", *field.split(".")) for field in _RELEASE_IDENTITY[new.kind])
        if changed := listing(path[-1] for path in paths if old.get(path) != new.get(path)):
            problem = f"{new.location} has a new {changed}, so its release is uninstalled and installed again"
            results.warning(
                f"{problem}; undo the change, unless the cluster can do without it for a time", step.at("addons")
            )
