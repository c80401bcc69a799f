"""Refuses an order that a new cluster cannot meet: its nodes run few pods until they have a CNI and are initialised."""

import re
from collections.abc import Callable, Set
from itertools import groupby
from typing import NamedTuple

from krm_sdk import KubeObject, Results, View
from krmkit.known_addons import addon_of_chart, is_cni_image
from krmkit.kube.workloads import containers, pod_spec
from krmkit.steps.engine.step import Step

from .plan import Planned, dependencies_of

_NOT_READY = "node.kubernetes.io/not-ready"
_UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"


class _Prerequisite(NamedTuple):
    title: str
    is_chart: Callable[[str], object]
    is_provided_by: Callable[[KubeObject], bool]
    is_needed_by: Callable[[str, View], bool]


class _Blocker(NamedTuple):
    addon: str
    item: KubeObject
    lacks: _Prerequisite


def tolerates(pod: View, taint: str) -> bool:
    return any(
        toleration.get("effect") in (None, "", "NoSchedule")
        and (toleration.get("key") == taint or (not toleration.get("key") and toleration.get("operator") == "Exists"))
        for toleration in pod.each("tolerations")
    )


def _is_cni(item: KubeObject) -> bool:
    pod = pod_spec(item) if item.kind == "DaemonSet" and item.may_contain("/cni/net.d", "hostNetwork") else None
    if pod is None or not (item.may_contain("/cni/net.d") or pod.get_bool("hostNetwork")):
        return item.is_kind("Installation", group="operator.tigera.io")
    return any(is_cni_image(container.get_str("image", default="")) for container in containers(pod))


def _needs_cni(kind: str, pod: View) -> bool:
    if kind == "DaemonSet":
        # One that fits no node counts as healthy.
        return tolerates(pod, _NOT_READY) and not pod.get_bool("hostNetwork")
    return not (tolerates(pod, _NOT_READY) and pod.get_bool("hostNetwork"))


def is_cloud_controller(item: KubeObject) -> bool:
    pod = pod_spec(item) if item.may_contain("cloud-controller", "cloud-provider") else None
    if pod is None:
        return False
    from .placement.controllers import kind_of_controller

    return "cloud-controller" in map(kind_of_controller, containers(pod))


_PREREQUISITES = (
    _Prerequisite("CNI", lambda chart: (addon := addon_of_chart(chart)) and addon.is_cni, _is_cni, _needs_cni),
    _Prerequisite(
        "cloud controller manager",
        re.compile(".*cloud-controller-manager|cloud-provider-.*|vsphere-cpi").fullmatch,
        is_cloud_controller,
        lambda kind, pod: kind != "DaemonSet" and not tolerates(pod, _UNINITIALIZED),
    ),
)


def refuse_deadlock(addons: list[Planned], step: Step, results: Results, *, in_waves: bool = False) -> None:
    """Report an order in which a new cluster never comes up. `in_waves` makes addons await all earlier waves."""
    _refuse_mutual_wait(addons, step, results)
    needed = {name for planned in addons for name in planned.addon.depends_on}
    if not needed:
        return
    # What no addon provides, the cluster must come with.
    missing = {wanted: found for wanted in _PREREQUISITES if (found := [a for a in addons if _provides(a, wanted)])}
    while missing:
        held = _blocked(addons, needed, list(missing), in_waves)
        left = {wanted: found for wanted, found in missing.items() if all(planned.name in held for planned in found)}
        if left == missing:
            break
        missing = left
    for wanted, (first, *_) in missing.items():
        stuck = held[first.name]
        if stuck.lacks is not wanted and held[missing[stuck.lacks][0].name].lacks is stuck.lacks:
            # It only waits behind the other fault.
            continue
        provider = missing[stuck.lacks][0].name
        if stuck.addon in dependencies_of([first], addons):
            how, fix = ",", "remove the dependency or reverse it"
        else:
            how = ", which is in an earlier wave,"
            fix = f"add {provider} to the dependsOn of {stuck.addon}, or use the backend flux"
        results.error(
            f"a new cluster would wait for ever: {first.name} is its {wanted.title}, and waits for {stuck.addon}{how} "
            f"whose {stuck.item.location} cannot start without a {stuck.lacks.title}; {fix}",
            step.at("addons", first.number, "dependsOn"),
        )
    if not missing:
        _warn_of_charts(addons, step, results)


def is_cni(planned: Planned) -> bool:
    return _provides(planned, _PREREQUISITES[0])


def _refuse_mutual_wait(addons: list[Planned], step: Step, results: Results) -> None:
    """Report a CNI and a cloud controller manager whose pods each need the other to start."""
    controllers = [(planned, item) for planned in addons for item in planned.workload if is_cloud_controller(item)]
    waiting = [(planned, item, pod) for planned, item in controllers if (pod := pod_spec(item)) and _unmet_needs(pod)]
    if not waiting or len(waiting) < len(controllers):
        return
    cloud, controller, controller_pod = waiting[0]
    fix = f"give {controller.location} {_unmet_needs(controller_pod)}"
    for planned in filter(is_cni, addons):
        if planned.addon.chart:
            results.info(
                f"{controller.location} cannot start without the CNI, whose chart's pods are not known here; "
                f"a new cluster comes up only if they tolerate {_UNINITIALIZED}, or you {fix}",
                step.at("addons", cloud.number),
            )
        for item in planned.workload:
            pod = pod_spec(item) if item.kind in ("Deployment", "DaemonSet") else None
            if pod and item is not controller and pod.get_bool("hostNetwork") and not tolerates(pod, _UNINITIALIZED):
                results.error(
                    f"a new cluster would wait for ever, in any order: this part of the CNI cannot start before "
                    f"{controller.location}, which needs the CNI; let it tolerate {_UNINITIALIZED}, or {fix}",
                    pod.at("tolerations"),
                )


def _unmet_needs(pod: View) -> str:
    """Return the settings that the pod lacks to start on a node with no CNI, in words."""
    needs = {
        "hostNetwork: true": pod.get_bool("hostNetwork"),
        f"a toleration of {_NOT_READY}": tolerates(pod, _NOT_READY),
    }
    return " and ".join(need for need, is_met in needs.items() if not is_met)


def _provides(planned: Planned, wanted: _Prerequisite) -> bool:
    if chart := planned.addon.chart:
        return bool(wanted.is_chart(chart.name))
    return any(map(wanted.is_provided_by, planned.originals))


def _blocked(
    addons: list[Planned], needed: Set[str], missing: list[_Prerequisite], in_waves: bool
) -> dict[str, _Blocker]:
    """Return the addons that are never applied while `missing` are absent, each with the workload that blocks it."""
    held: dict[str, _Blocker] = {}
    unhealthy: dict[str, _Blocker] = {}
    for _, wave in groupby(addons, key=lambda planned: planned.depth):
        earlier = next(iter(unhealthy.values()), None) if in_waves else None
        for planned in wave:
            stuck = next((unhealthy[name] for name in planned.addon.depends_on if name in unhealthy), earlier)
            if stuck:
                held[planned.name] = stuck
            if planned.name in needed and (stuck := stuck or _cannot_start(planned, missing)):
                unhealthy[planned.name] = stuck
    return held


def _cannot_start(planned: Planned, missing: list[_Prerequisite]) -> _Blocker | None:
    for item in planned.workload:
        pod = None if item.kind == "CronJob" else pod_spec(item)
        if pod is None or item.get("spec", "replicas") == 0 or item.get_bool("spec", "suspend"):
            continue
        for wanted in missing:
            if wanted.is_needed_by(item.kind, pod):
                return _Blocker(planned.name, item, wanted)
    return None


def _warn_of_charts(addons: list[Planned], step: Step, results: Results) -> None:
    charts = {planned.name for planned in addons if planned.addon.chart}
    for planned in addons if charts else ():
        for wanted in _PREREQUISITES:
            if _provides(planned, wanted) and (unseen := sorted(dependencies_of([planned], addons) & charts)):
                results.warning(
                    f"{planned.name} is a {wanted.title}, and waits for the chart of {unseen[0]}, whose pods are not "
                    "known here; if they cannot start without it, a new cluster waits for ever",
                    step.at("addons", planned.number, "dependsOn"),
                )
