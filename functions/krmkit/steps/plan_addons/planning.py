"""Builds the plan from the settings and the list. It knows no backend."""

from krm_sdk import KubeObject, Results
from krmkit.steps.engine.step import Step
from krmkit.wording import listing

from .encrypted_files import with_whole_files
from .history import History
from .inputs import PlanInputs, payload_copy
from .moved_controllers import check_credentials, move_controllers
from .order import in_order
from .overrides import ClusterAddons
from .plan import Plan, Planned
from .revocation import mark_generated_bindings
from .selection import refuse_cluster_objects, remote_releases, select, warn_of_needs
from .spec import Spec
from .target import Target
from .unselected import Unselected
from .upgrades import is_upgrading


def build_plan(
    target: Target, declared: ClusterAddons, spec: Spec, inputs: PlanInputs, step: Step, results: Results
) -> Plan | None:
    """Return the plan, or None after reporting every problem that can be found."""
    history, upgrading = History(target.name, inputs, step), False
    ordered = in_order(declared.declared, spec.addons, step, results)
    chosen, withheld = select(declared, target, inputs, step, results)
    refuse_cluster_objects(chosen, target, results)
    with results.collecting():
        upgrading = is_upgrading(target, history, spec, step, results)
    if results.failed:
        return None

    addons, absent = [], []
    verbatim: dict[KubeObject, str] = {}
    for entry in ordered:
        planned = _with_copies(entry, chosen.get(entry.name, []), verbatim, inputs, step)
        with results.collecting():
            if entry.addon.state == "absent":
                absent.append(planned)
            elif entry.addon.placement == "management":
                addons.append(move_controllers(planned, target, history, spec, inputs, step, results))
            else:
                addons.append(planned)
    check_credentials(addons, inputs, step, results)
    if results.failed:
        return None
    for planned in addons:
        mark_generated_bindings(planned)
        _warn_of_missing_namespaces(planned, results)
        warn_of_needs(planned, target, results)
    taken = {*target.objects, *(item for planned in addons for item in planned.originals)}
    withheld = {item: name for item, name in withheld.items() if item not in taken}
    unselected = Unselected(addons + absent, target, history, spec, inputs, step)
    others = [*target.objects, *unselected.for_management({*taken, *withheld}, results)]
    return Plan(target, addons, absent, upgrading, others, withheld, verbatim, history, inputs.visible)


def _with_copies(
    entry: Planned, originals: list[KubeObject], verbatim: dict[KubeObject, str], inputs: PlanInputs, step: Step
) -> Planned:
    """Return the addon with copies of its objects. Whole encrypted files that its path selects join `verbatim`."""
    releases = dict.fromkeys(remote_releases(originals))
    # What the releases of several clusters read is written once, with the management cluster's other objects.
    originals = [item for item in originals if not (item in releases and step.is_shared(item))]
    sides = [item for item in originals if item not in releases], [item for item in originals if item in releases]
    workload, remote = ([payload_copy(item) for item in items] for items in sides)
    if entry.addon.select and entry.addon.select.path is not None and step.caller.honours_paths:
        workload, remote = (with_whole_files(copies, verbatim, inputs.visible, step) for copies in (workload, remote))
    return entry._replace(originals=originals, workload=workload, releases=remote)


def _warn_of_missing_namespaces(planned: Planned, results: Results) -> None:
    built_in = ("", "apps", "batch", "policy", "rbac.authorization.k8s.io")
    bare = [item for item in planned.workload if not item.namespace and item.group in built_in]
    if names := [item.location for item in bare if not item.is_cluster_scoped]:
        problem = f"{listing(names)} of the addon {planned.name} name no namespace, and the manager supplies none"
        results.warning(f"{problem}; set metadata.namespace")
