"""Argo CD: one Application for each folder, in the sync waves of a parent that applies `management`."""

import posixpath
from typing import Any

from krm_sdk import KrmError, KubeObject, Results
from krmkit.kube import ARGO
from krmkit.sops import is_encrypted
from krmkit.steps.engine.run import SHARED
from krmkit.steps.engine.step import Step

from ..bootstrap import refuse_deadlock
from ..delivery import CLUSTER, MANAGEMENT_SECRETS, Delivery, cluster_copies, object_name, refuse_encrypted, source_root
from ..free_form import check_fields, filled_copy, merge, without_templates
from ..history import STATE
from ..inputs import payload_copy
from ..lock import digest, lock
from ..names import dns_label, dns_name
from ..parts import Part, emptied_parts, parts_of
from ..plan import Plan, Planned, dependencies_of
from ..spec import Argo, Chart, Spec
from ..upgrades import (
    awaited_version,
    explain_inactive_order,
    require_cluster_objects,
    require_existing_cluster,
    without_vendor,
)
from .argo_cluster_readers import WAVE, postpone_cluster_readers
from .argo_health import AWAIT, awaited_control_planes, health_settings
from .argo_secrets import PLUGIN, fill_secrets_folder

# The user's own objects are in wave 0: created before the cluster, and deleted after it.
_EARLY_WAVES, _CLUSTER_WAVE, _LATE_WAVES = 1000, 2000, 3000
_FINALIZER = "resources-finalizer.argocd.argoproj.io"
_HERE = {"server": "https://kubernetes.default.svc"}
_OWNED = {
    **dict.fromkeys(["source", "sources", "sourceHydrator"], "the plan's source holds the lock that keeps its order"),
    "destination": "the plan chooses each Application's cluster, from argo.destination",
    "syncPolicy.automated.enabled": "a wave would wait for ever for an Application that does not sync by itself",
    "syncPolicy.automated.prune": "without pruning an Application stays out of sync, and holds up its wave",
    "syncPolicy.automated.allowEmpty": "only an absent addon may prune all of its objects",
}
_FREE = "ignoreDifferences info project revisionHistoryLimit syncPolicy"
_OWNED_OPTIONS = ("Prune", "Delete", "PrunePropagationPolicy", "ServerSideApply")


def deliver(plan: Plan, spec: Spec, step: Step, results: Results) -> Delivery:
    waves = _waves(plan)
    _refuse_unorderable(plan, waves, step, results)
    refuse_deadlock(plan.addons, step, results, in_waves=True)
    early = [planned for planned in plan.addons if waves[planned.name] < _CLUSTER_WAVE]
    require_existing_cluster(plan, early, step, results)
    explain_inactive_order(plan, step, results)
    refuse_encrypted(plan.target.objects, "Argo CD", "move its secret fields to a Secret, and encrypt that", results)
    argo = _Applications(plan, spec, step, results)
    version = awaited_version(plan, step, results)

    if encrypted := [item for item in plan.others if is_encrypted(item) and item not in plan.target.objects]:
        argo.delivery.rerouted = encrypted
        copies = Part("management", "management", [payload_copy(item) for item in encrypted], False)
        # They outlive the plan and the cluster: its provider needs them to delete it, and other clusters may too.
        _add_sync_option(argo.add_secrets(copies, 0, awaited=True, cascade=False), "Prune=false")
        audiences = [fleet.of_item(item, Results()) for item in encrypted] if (fleet := step.run.audiences) else []
        if any(clusters is None or len(clusters) > 1 for clusters in audiences) or any(map(step.is_shared, encrypted)):
            argo.add_shared_secrets()
    if plan.target.objects:
        _add_cluster(argo, plan, version and without_vendor(version))
        last = max([_LATE_WAVES, *waves.values()])
        argo.delivery.annotations = postpone_cluster_readers(plan, _CLUSTER_WAVE, last, results)

    needed = {name for planned in plan.addons for name in planned.addon.depends_on}
    for planned in plan.addons:
        # Waiting for an addon that nothing needs could only add a deadlock.
        _add_addon(argo, planned, waves[planned.name], planned.name in needed or waves[planned.name] < _CLUSTER_WAVE)
    for planned in plan.absent:
        for part in emptied_parts(planned, plan) or parts_of(planned):
            argo.add_folder(part._replace(items=[]), _LATE_WAVES, locked=False, awaited=False, cascade=False)
    _warn_of_side_effects(plan, needed, step, results)

    control_planes = awaited_control_planes(plan.target.control_plane if version else None, spec, step)
    if settings := health_settings(plan, control_planes, argo.namespace, step, results):
        argo.delivery.folders["argocd"] = [settings]
    return argo.delivery


def _add_cluster(argo: "_Applications", plan: Plan, version: str | None) -> None:
    cluster, *rest = copies = cluster_copies(plan.target)
    if plan.target.capi_cluster:
        cluster.set_annotation(AWAIT, version or "api")
    for original, item in zip(plan.target.objects[1:], rest, strict=True):
        if version and original is plan.target.control_plane:
            item.set_annotation(AWAIT, version)
        else:
            # Machines are not healthy until the CNI is, which comes in a later wave.
            item.set_annotation("argocd.argoproj.io/ignore-healthcheck", "true")
        # Cluster API deletes them in order. Deleting them with the Cluster would strand cloud resources.
        _add_sync_option(item, "Delete=false")
    part = Part(CLUSTER, CLUSTER, copies, False)
    application = argo.add_folder(part, _CLUSTER_WAVE, locked=True, awaited=True, cascade=True)
    # In the foreground, the garbage collector would take the network from under the machines.
    application.set("metadata", "finalizers", value=[f"{_FINALIZER}/background"])
    application.append("spec", "syncPolicy", "syncOptions", value="PrunePropagationPolicy=background")
    # Deleting the parent deletes the cluster. Dropping the plan from the repository must not.
    _add_sync_option(application, "Prune=false")


def _add_addon(argo: "_Applications", planned: Planned, wave: int, awaited: bool) -> None:
    addon = planned.addon
    locked = bool(awaited or addon.depends_on or addon.upgrade != "independent")
    if addon.chart:
        destination = {"name": argo.destination, "namespace": addon.chart.namespace}
        source = _chart_source(planned, addon.chart)
        argo.add(addon.name, source, destination, wave, awaited=awaited, cascade=addon.on_delete == "before")
        return
    for part in parts_of(planned):
        cascade = addon.on_delete == "before" or part.is_moved
        encrypted = dict.fromkeys(filter(is_encrypted, part.items))
        if encrypted:
            argo.add_secrets(part._replace(items=list(encrypted)), wave, awaited=awaited, cascade=cascade)
        rest = part._replace(items=[item for item in part.items if item not in encrypted])
        argo.add_folder(rest, wave, locked=locked and bool(rest.items), awaited=awaited, cascade=cascade)


def _add_sync_option(item: KubeObject, option: str) -> None:
    key = "argocd.argoproj.io/sync-options"
    item.set_annotation(key, ",".join(filter(None, [item.annotation(key), option])))


def _waves(plan: Plan) -> dict[str, int]:
    waves = {planned.name: _LATE_WAVES + planned.depth for planned in plan.addons}
    if plan.upgrading:
        before, during = plan.upgraded("before"), plan.upgraded("during")
        early = {planned.name for planned in before} | dependencies_of(before + during, plan.addons)
        waves |= {planned.name: _EARLY_WAVES + planned.depth for planned in plan.addons if planned.name in early}
        waves |= {planned.name: _CLUSTER_WAVE for planned in during}
    return waves


def _refuse_unorderable(plan: Plan, waves: dict[str, int], step: Step, results: Results) -> None:
    wanting = [(planned, "upgrade") for planned in plan.upgraded("before") + plan.upgraded("after")]
    wanting += [(planned, "onDelete") for planned in plan.addons if planned.addon.on_delete == "before"]
    require_cluster_objects(plan, wanting, step, results)
    # For each addon, one that upgrades during the control plane among itself and its dependencies.
    during: dict[str, str] = {}
    for planned in plan.addons:
        other = next((during[name] for name in planned.addon.depends_on if name in during), None)
        if found := planned.name if planned.addon.upgrade == "during" else other:
            during[planned.name] = found
        if other and planned.addon.upgrade == "during":
            results.error(
                f"{planned.name} and {other} share the control plane's wave, so the argo backend cannot "
                "order them; use the backend flux, or upgrade one of them before or after",
                step.at("addons", planned.number, "dependsOn"),
            )
    for planned in plan.addons:
        if planned.addon.on_delete == "before" and waves[planned.name] <= _CLUSTER_WAVE:
            results.error(
                f"this upgrade puts {planned.name} in the cluster's wave or an earlier one, and deletion runs the "
                "waves backwards, so the argo backend cannot delete it first; use orphan until upgradingFrom is "
                "removed, or upgrade it and what depends on it after the control plane",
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
        if held := next((other.name for other in following if planned.name not in other.addon.depends_on), None):
            results.warning(
                f"waves make {held} wait for {planned.name} too, as they do every later addon; if {planned.name} "
                "cannot become healthy without one of them, add that one to its dependsOn",
                step.at("addons", planned.number),
            )


def _chart_source(planned: Planned, chart: Chart) -> dict[str, Any]:
    values = {"valuesObject": planned.values} if planned.values else {}
    helm = {"releaseName": chart.release_name or planned.name, **values}
    # Argo CD takes a chart's OCI registry without the scheme.
    url = chart.repository.removeprefix("oci://")
    return {"repoURL": url, "chart": chart.name, "targetRevision": chart.version, "helm": helm}


class _Applications:
    def __init__(self, plan: Plan, spec: Spec, step: Step, results: Results) -> None:
        source, settings = spec.source, spec.argo or Argo()
        if source is None or not source.url:
            problem = "Argo CD needs the repository that holds the output"
            raise KrmError(problem, step.at("source"), advice="set source.url")
        self._repository = {"repoURL": source.url, "targetRevision": source.revision or "HEAD"}
        self._root = source_root(source, plan.target, step)
        self._project = dns_name(settings.project, step.at("argo", "project"))
        self._plan, self._step, self._results = plan, step, results
        self.namespace = dns_label(settings.namespace, step.at("argo", "namespace"))
        self.destination = plan.target.expand(settings.destination, step, step.at("argo", "destination"))
        self.delivery = Delivery()
        assert step.settings
        self._written = written = step.settings.at("argo", "application")
        check_fields(written, _OWNED, _FREE, results)
        self._settings = filled_copy(written, plan.target, step)
        for option in written.each("syncPolicy", "syncOptions") if written.is_map("syncPolicy") else ():
            if option.get_str(default="").partition("=")[0] in _OWNED_OPTIONS:
                results.error("the plan's order of pruning and deletion rests on this option; remove it", option)

    def add_folder(self, part: Part, wave: int, *, locked: bool, awaited: bool, cascade: bool) -> KubeObject:
        """Add an Application for the part's folder. A locked one syncs a change only once its wave is reached."""
        self.delivery.folders[part.folder] = part.items
        source = self._source(part.folder)
        if locked:
            source["kustomize"] = {"patches": lock(self.delivery, part.folder, [item.get() for item in part.items])}
        application = self.add(part.name, source, self._destination(part), wave, awaited=awaited, cascade=cascade)
        if not part.items:
            application.set("spec", "syncPolicy", "automated", "allowEmpty", value=True)
            application.set_annotation(STATE, "absent")
        return application

    def add_secrets(self, part: Part, wave: int, *, awaited: bool, cascade: bool) -> KubeObject:
        """Add a separate Application for encrypted objects, since one that uses a plugin can have no lock."""
        top, _, name = part.folder.rpartition("/")
        folder = f"secrets/{name}" if top in ("", "addons") else f"secrets/{name}.{top}"
        fill_secrets_folder(folder, part.items, self.delivery, self._plan, self._step, self._results)
        source = self._source(folder) | {"plugin": {"name": PLUGIN}}
        destination = self._destination(part)
        application = self.add(f"{part.name}.secrets", source, destination, wave, awaited=awaited, cascade=cascade)
        if folder == MANAGEMENT_SECRETS:
            # In a fleet it is empty if all is shared, and must still come into sync.
            application.set("spec", "syncPolicy", "automated", "allowEmpty", value=True)
        return application

    def add_shared_secrets(self) -> None:
        """Add the Application for the encrypted objects that a fleet's clusters share. It is the same for each."""
        above, _, last = self._root.rpartition("/")
        if last != self._plan.target.name:
            problem = (
                f"no Application applies the encrypted objects that clusters share, in {SHARED}/{MANAGEMENT_SECRETS}"
            )
            self._results.warning(f"{problem}; end this path in /{{cluster}}", self._step.at("source", "path"))
            return
        path = posixpath.join(above, SHARED, MANAGEMENT_SECRETS)
        source = {**self._repository, "path": path, "plugin": {"name": PLUGIN}}
        application = self.add("secrets", source, _HERE, 0, awaited=False, cascade=False, is_shared=True)
        application.name = f"shared-{digest([source, self._project, self._step.name])[:8]}.secrets"

    def add(
        self,
        part: str,
        source: dict[str, Any],
        destination: dict[str, str],
        wave: int,
        *,
        awaited: bool,
        cascade: bool,
        is_shared: bool = False,
    ) -> KubeObject:
        metadata = {
            "name": object_name(self._plan.target, part, self._step),
            "namespace": self.namespace,
            "annotations": {
                WAVE: str(wave),
                # Or a field that a webhook defaults would keep it out of sync, and its wave from ending.
                "argocd.argoproj.io/compare-options": "ServerSideDiff=true,IncludeMutationWebhook=true",
                AWAIT: "healthy" if awaited else "nothing",
            },
            **({"finalizers": [_FINALIZER]} if cascade else {}),
        }
        options = ["ServerSideApply=true", *(["CreateNamespace=true"] if "chart" in source else [])]
        policy = {
            "automated": {"prune": True, "selfHeal": True},
            "syncOptions": options,
            # Long enough for a new cluster, but not endless: a sync that is still retrying holds back the fix.
            "retry": {"limit": 10, "backoff": {"duration": "10s", "factor": 2, "maxDuration": "3m"}},
        }
        spec = {"project": self._project, "source": source, "destination": destination, "syncPolicy": policy}
        application = self._step.marked(
            {"apiVersion": f"{ARGO}/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec}
        )
        if self._settings.keys() and not self._results.failed:
            settings = without_templates(self._written) if is_shared else self._settings
            merge(application.at("spec"), settings)
            theirs = settings.get_list("syncPolicy", "syncOptions")
            application.set("spec", "syncPolicy", "syncOptions", value=list(dict.fromkeys(options + theirs)))
        self.delivery.management.append(application)
        return application

    def _source(self, folder: str) -> dict[str, Any]:
        return {**self._repository, "path": posixpath.normpath(f"{self._root}/{folder}")}

    def _destination(self, part: Part) -> dict[str, str]:
        return {"name": self.destination} if part.is_for_workload else _HERE
