"""The plan: what goes to which cluster, and in what order. It knows no backend."""

from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Results
from krmkit.engine.step import Step
from krmkit.wording import listing

from .order import Ordered, in_order
from .selection import leftovers, refuse_cluster_objects, select
from .sources import Sources, cleaned, payload_copy
from .spec import Addon, Spec
from .target import UPGRADING_FROM, Target, find_endpoint, find_target, is_upgrading


class Planned(NamedTuple):
    addon: Addon
    number: int
    depth: int
    needs: frozenset[str]
    # Copies, for each cluster. A chart has none.
    workload: list[KubeObject]
    management: list[KubeObject]
    # The items of the list that they stand for.
    originals: list[KubeObject]
    # The names of the Secrets that its moved controllers read, and those of them that are in the list.
    credential_names: frozenset[str] = frozenset()
    credentials: tuple[KubeObject, ...] = ()

    @property
    def name(self) -> str:
        return self.addon.name


class Plan(NamedTuple):
    target: Target
    # Each after its dependencies.
    addons: list[Planned]
    upgrading: bool
    # The items for the management cluster, the cluster's own among them.
    others: list[KubeObject]

    def upgraded(self, when: str) -> list[Planned]:
        return [each for each in self.addons if each.addon.upgrade == when]


def build_plan(spec: Spec, sources: Sources, step: Step, results: Results) -> Plan | None:
    """None if anything has failed, once every problem that can be found is reported."""
    ordered: list[Ordered] = []
    target, upgrading = None, False
    with results.collecting():
        ordered = in_order(spec.addons, step)
    chosen = select(spec.addons, sources, step, results)
    with results.collecting():
        target = find_target(spec, sources, step)
        refuse_cluster_objects(chosen, target, results)
        upgrading = is_upgrading(target, spec, step, results)
    if target is None or results.failed:
        return None

    addons = []
    for each in ordered:
        originals = chosen.get(each.addon.name, [])
        planned = Planned(*each, [payload_copy(item) for item in originals], [], originals)
        with results.collecting():
            is_moved = each.addon.placement == "management"
            addons.append(_placed(planned, target, spec, sources, step, results) if is_moved else planned)
    _check_credentials(addons, step, results)
    if results.failed:
        return None
    for planned in addons:
        _warn_of_missing_namespaces(planned, results)
    taken = {*target.objects, *(item for each in addons for item in each.originals)}
    spaces = {item.namespace for each in addons for item in each.workload} - {"", target.namespace}
    others = leftovers(taken, spaces, sources, results, warn=bool(chosen))
    plan = Plan(target, addons, upgrading, [*target.objects, *others])
    _explain_inactive_order(plan, step, results)
    return plan


def _placed(each: Planned, target: Target, spec: Spec, sources: Sources, step: Step, results: Results) -> Planned:
    from .placement import place

    at = step.at("addons", each.number)
    if target.definition is None:
        raise KrmError("placement: management needs the cluster's definition; add it to the list", at)
    placement = place(
        each.workload,
        addon=each.name,
        credentials=each.addon.credentials,
        available=sources.visible,
        cluster=target.definition,
        endpoint=find_endpoint(target.definition, spec, sources, step),
        at=at,
        results=results,
    )
    return each._replace(
        workload=placement.workload,
        management=[cleaned(item) for item in placement.management],
        originals=list(dict.fromkeys([*each.originals, *placement.consumed])),
        credential_names=placement.credential_names,
        credentials=placement.credentials,
    )


def _check_credentials(addons: list[Planned], step: Step, results: Results) -> None:
    names = sorted({name for each in addons for name in (*each.addon.credentials, *each.credential_names)})
    if not names:
        return
    from .placement import check_chart_values, check_no_copy, check_no_leak

    secrets = [secret for each in addons for secret in each.credentials]
    workload = [item for each in addons for item in each.workload]
    leaks = Results()
    check_no_leak(workload, names, leaks)
    check_no_copy(workload, secrets, leaks)
    for each in addons:
        if chart := each.addon.chart:
            check_chart_values(chart.values, names, secrets, step.at("addons", each.number, "chart", "values"), leaks)
    known = set(map(str, results))
    results += [result for result in leaks if str(result) not in known]


def _warn_of_missing_namespaces(each: Planned, results: Results) -> None:
    built_in = ("", "apps", "batch", "policy", "rbac.authorization.k8s.io")
    bare = [item for item in each.workload if not item.namespace and item.group in built_in]
    if names := [item.location for item in bare if not item.is_cluster_scoped]:
        problem = f"{listing(names)} of the addon {each.name} name no namespace, and the manager supplies none"
        results.warning(f"{problem}; set metadata.namespace")


def _explain_inactive_order(plan: Plan, step: Step, results: Results) -> None:
    if not plan.upgrading and (names := listing(each.name for each in plan.upgraded("before"))):
        results.info(
            f"upgrade: before is inactive for {names}, as a new cluster cannot wait for its addons; when you change "
            f"the cluster's version, set upgradingFrom, or the annotation {UPGRADING_FROM} on the cluster",
            step.at("upgradingFrom"),
        )
