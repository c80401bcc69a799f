"""Argo CD: one Application for each folder, in the sync waves of a parent that applies `management`."""

import posixpath
from typing import Any

from krm_sdk import KrmError, KubeObject, Results
from krmkit.engine.step import Step
from krmkit.wording import listing

from ..bootstrap import refuse_deadlock
from ..delivery import (
    CLUSTER,
    Delivery,
    addon_folder,
    awaited_version,
    cluster_copies,
    controller_folder,
    object_name,
    refuse_encrypted,
    require_cluster_objects,
    require_existing_cluster,
    source_root,
)
from ..lock import lock
from ..names import dns_label, dns_name
from ..plan import Plan, Planned
from ..spec import Argo, Chart, Spec
from .argo_health import AWAIT, health_settings

# The user's own objects are in wave 0: created before the cluster, and deleted after it.
_EARLY_WAVES, _CLUSTER_WAVE, _LATE_WAVES = 1000, 2000, 3000
_FINALIZER = "resources-finalizer.argocd.argoproj.io"
_HERE = "https://kubernetes.default.svc"


def deliver(plan: Plan, spec: Spec, step: Step, results: Results) -> Delivery:
    waves = _waves(plan)
    _refuse_what_waves_cannot_order(plan, waves, step, results)
    refuse_deadlock(plan.addons, step, results, in_waves=True)
    require_existing_cluster(
        plan, [planned for planned in plan.addons if waves[planned.name] < _CLUSTER_WAVE], step, results
    )
    refuse_encrypted([item for planned in plan.addons for item in planned.originals], "Argo CD", results)
    refuse_encrypted(plan.target.objects, "Argo CD", results)
    argo = _Applications(plan, spec, step)
    version = awaited_version(plan, step, results)

    if plan.target.objects:
        cluster, *rest = copies = cluster_copies(plan.target)
        if plan.target.capi_cluster:
            cluster.set_annotation(AWAIT, version or "api")
        for item in rest:
            # Machines are not healthy until the CNI is, which comes in a later wave.
            item.set_annotation("argocd.argoproj.io/ignore-healthcheck", "true")
            # Cluster API deletes them in order. Deleting them with the Cluster would strand cloud resources.
            _add_sync_option(item, "Delete=false")
        source = argo.folder(CLUSTER, copies, locked=True)
        application = argo.add(CLUSTER, source, {"server": _HERE}, _CLUSTER_WAVE, awaited=True, cascade=True)
        # Deleting the parent deletes the cluster. Dropping the plan from the repository must not.
        _add_sync_option(application, "Prune=false")

    needed = {name for planned in plan.addons for name in planned.addon.depends_on}
    for planned in plan.addons:
        wave = waves[planned.name]
        # Waiting for an addon that nothing needs could only add a deadlock.
        awaited = planned.name in needed or wave < _CLUSTER_WAVE
        locked = bool(awaited or planned.needs or planned.addon.upgrade != "independent")
        cascade = planned.addon.on_delete == "before"
        if chart := planned.addon.chart:
            destination = {"name": argo.destination, "namespace": chart.namespace}
            argo.add(planned.name, _chart_source(planned, chart), destination, wave, awaited=awaited, cascade=cascade)
        if planned.workload:
            source = argo.folder(addon_folder(planned), planned.workload, locked=locked)
            argo.add(planned.name, source, {"name": argo.destination}, wave, awaited=awaited, cascade=cascade)
        if planned.management:
            source = argo.folder(controller_folder(planned), planned.management, locked=locked)
            argo.add(f"{planned.name}-controller", source, {"server": _HERE}, wave, awaited=awaited, cascade=True)
    _warn_of_side_effects(plan, needed, step, results)

    if settings := health_settings(plan.others, argo.namespace, step, results):
        argo.delivery.folders["argocd"] = [settings]
    return argo.delivery


def _add_sync_option(item: KubeObject, option: str) -> None:
    key = "argocd.argoproj.io/sync-options"
    item.set_annotation(key, ",".join(filter(None, [item.annotation(key), option])))


def _waves(plan: Plan) -> dict[str, int]:
    waves = {planned.name: _LATE_WAVES + planned.depth for planned in plan.addons}
    if plan.upgrading:
        before, during = plan.upgraded("before"), plan.upgraded("during")
        early = {planned.name for planned in before}.union(*(planned.needs for planned in before + during))
        waves |= {planned.name: _EARLY_WAVES + planned.depth for planned in plan.addons if planned.name in early}
        waves |= {planned.name: _CLUSTER_WAVE for planned in during}
    return waves


def _refuse_what_waves_cannot_order(plan: Plan, waves: dict[str, int], step: Step, results: Results) -> None:
    wanting = [(planned, "upgrade") for planned in plan.upgraded("before") + plan.upgraded("after")]
    wanting += [(planned, "onDelete") for planned in plan.addons if planned.addon.on_delete == "before"]
    require_cluster_objects(plan, wanting, step, results)
    during = {planned.name for planned in plan.upgraded("during")}
    for planned in plan.upgraded("during"):
        if others := sorted(planned.needs & during):
            results.error(
                f"{planned.name} and {listing(others)} share the control plane's wave, so the argo backend cannot "
                "order them; use the backend flux, or upgrade one of them before or after",
                step.at("addons", planned.number, "dependsOn"),
            )
    for planned in plan.addons:
        if planned.addon.on_delete == "before" and waves[planned.name] <= _CLUSTER_WAVE:
            results.error(
                f"this upgrade puts {planned.name} in the cluster's wave or an earlier one, and deletion runs the "
                "waves backwards, so the argo backend cannot delete it first; use orphan until upgradingFrom is removed, "
                "or upgrade it and what depends on it after the control plane",
                step.at("addons", planned.number, "onDelete"),
            )


def _warn_of_side_effects(plan: Plan, needed: set[str], step: Step, results: Results) -> None:
    by_depth: dict[int, list[Planned]] = {}
    for planned in plan.addons:
        by_depth.setdefault(planned.depth, []).append(planned)
    for planned in plan.addons:
        if planned.addon.upgrade == "during" and not plan.upgrading:
            results.info(
                f"without upgradingFrom, {planned.name} follows the cluster's wave and does not share it",
                step.at("addons", planned.number, "upgrade"),
            )
        # Whatever is held in a later wave has a dependency that is held in the next.
        following = by_depth.get(planned.depth + 1, []) if planned.name in needed and not plan.upgrading else []
        if held := next((other.name for other in following if planned.name not in other.needs), None):
            results.warning(
                f"waves make {held} wait for {planned.name} too, as they do every later addon; if {planned.name} "
                "cannot become healthy without one of them, add that one to its dependsOn",
                step.at("addons", planned.number),
            )


def _chart_source(planned: Planned, chart: Chart) -> dict[str, Any]:
    helm = {
        "releaseName": chart.release_name or planned.name,
        **({"valuesObject": chart.values} if chart.values else {}),
    }
    # Argo CD takes a chart's OCI registry without the scheme.
    url = chart.repository.removeprefix("oci://")
    return {"repoURL": url, "chart": chart.name, "targetRevision": chart.version, "helm": helm}


class _Applications:
    def __init__(self, plan: Plan, spec: Spec, step: Step) -> None:
        source, settings = spec.source, spec.argo or Argo()
        if source is None or not source.url:
            raise KrmError("Argo CD needs the repository that holds the output; set source.url", step.at("source"))
        self._repository = {"repoURL": source.url, "targetRevision": source.revision or "HEAD"}
        self._root = source_root(source, step)
        self._project = dns_name(settings.project, step.at("argo", "project"))
        self._target, self._step = plan.target, step
        self.namespace = dns_label(settings.namespace, step.at("argo", "namespace"))
        self.destination = settings.destination.replace("{cluster}", plan.target.name)
        self.delivery = Delivery([], {})

    def folder(self, folder: str, items: list[KubeObject], *, locked: bool) -> dict[str, Any]:
        """An Application syncs a change to its folder at once. Locked, it must wait for its wave to update it."""
        self.delivery.folders[folder] = items
        source: dict[str, Any] = {**self._repository, "path": posixpath.normpath(f"{self._root}/{folder}")}
        if locked:
            source["kustomize"] = {"patches": lock(items, [item.get() for item in items])}
        return source

    def add(
        self, part: str, source: dict[str, Any], destination: dict[str, str], wave: int, *, awaited: bool, cascade: bool
    ) -> KubeObject:
        metadata = {
            "name": object_name(self._target, part, self._step),
            "namespace": self.namespace,
            "annotations": {
                "argocd.argoproj.io/sync-wave": str(wave),
                # Or a field that a webhook defaults would keep it out of sync, and its wave from ending.
                "argocd.argoproj.io/compare-options": "ServerSideDiff=true,IncludeMutationWebhook=true",
                AWAIT: "healthy" if awaited else "nothing",
            },
            **({"finalizers": [_FINALIZER]} if cascade else {}),
        }
        policy = {
            "automated": {"prune": True, "selfHeal": True},
            "syncOptions": ["ServerSideApply=true", *(["CreateNamespace=true"] if "chart" in source else [])],
            # Long enough for a new cluster, but not endless: a sync that is still retrying holds back the fix.
            "retry": {"limit": 10, "backoff": {"duration": "10s", "factor": 2, "maxDuration": "3m"}},
        }
        spec = {"project": self._project, "source": source, "destination": destination, "syncPolicy": policy}
        application = self._step.marked(
            {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec}
        )
        self.delivery.management.append(application)
        return application
