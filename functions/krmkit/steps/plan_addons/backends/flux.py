"""Flux: one Kustomization for each folder, joined by dependsOn."""

import posixpath
import re
from typing import Any

from krm_sdk import KrmError, KubeObject, Results
from krmkit.kube import CLUSTER_API, FLUX_HELM, FLUX_KUSTOMIZE, FLUX_SOURCES
from krmkit.kube.marks import GENERATED_BY, MANAGED_BY
from krmkit.sops import is_encrypted
from krmkit.steps.engine.step import Step

from ..bootstrap import refuse_deadlock
from ..delivery import CLUSTER, Delivery, cluster_copies, object_name, source_root
from ..free_form import check_fields, filled_copy, merge
from ..history import STATE
from ..lock import LOCK, lock
from ..names import dns_label, dns_name
from ..parts import Part, emptied_parts, parts_of
from ..plan import Plan, Planned
from ..spec import Flux, Source, Spec
from ..target import find_kubeconfig
from ..upgrades import awaited_version, explain_inactive_order, require_cluster_objects, require_existing_cluster
from . import flux_expressions as cel
from .chart_objects import ChartObjects
from .flux_charts import FREE_IN_RELEASE, OWNED_BY_RELEASE, release_spec, repository_spec, warn_of_timeouts

_API_GATE, _VERSION_GATE = "gate-api", "gate-version"
_OLDEST = (2, 5)
# It brought RetryOnFailure and readyExpr.
_WITH_RETRIES = (2, 7)
_OWNED = {
    **dict.fromkeys(
        ["dependsOn", "wait", "healthChecks", "healthCheckExprs", "patches", "suspend"],
        "the plan's order rests on this field",
    ),
    **dict.fromkeys(["path", "sourceRef"], "the plan sets this from source"),
    "kubeConfig": "the plan chooses each Kustomization's cluster, from kubeconfig",
    **dict.fromkeys(
        ["prune", "deletionPolicy"], "the plan decides what is deleted, so that dropping it deletes no cluster"
    ),
    **dict.fromkeys(
        ["namePrefix", "nameSuffix", "targetNamespace"], "this would move the objects that the plan waits for"
    ),
}
_FREE = """buildMetadata commonMetadata components decryption force ignore ignoreMissingComponents images interval
postBuild retryInterval serviceAccountName timeout"""


def deliver(plan: Plan, spec: Spec, step: Step, results: Results) -> Delivery:
    require_cluster_objects(plan, [(planned, "upgrade") for planned in plan.upgraded("before")], step, results)
    refuse_deadlock(plan.addons, step, results)
    flux = _Kustomizations(plan, spec, step, results)
    parts = {planned.name: flux.parts_of(planned) for planned in plan.addons}
    for_version = _add_cluster(flux, plan, parts, step, results) if plan.target.objects else {}
    gates = _add_gates(flux, plan, step, results)

    stages = {"during": [CLUSTER] if plan.target.objects else [], "after": [_VERSION_GATE]}
    for planned in plan.addons:
        waits = gates + stages.get(planned.addon.upgrade, [])
        waits += [part.name for name in planned.addon.depends_on for part in parts[name]]
        # Moved controllers go beside the node side, not after it: either may be unhealthy until the other is there.
        for part in parts[planned.name]:
            settings = {"wait": True, **({"deletionPolicy": "Delete"} if part.is_moved else {})}
            flux.add(part, flux.waits(waits), settings, for_version if planned.addon.upgrade == "before" else {})
    for planned in plan.absent:
        for part in emptied_parts(planned, plan) or _declared_parts(planned, step, results):
            flux.add(part._replace(items=[]), flux.waits(gates), {})
    return flux.delivery


def _add_cluster(
    flux: "_Kustomizations", plan: Plan, parts: dict[str, list[Part]], step: Step, results: Results
) -> dict[str, str]:
    """Add the cluster's Kustomization. Return the annotations that it awaits on the addons that upgrade first."""
    first, items, annotations, condition = plan.upgraded("before"), cluster_copies(plan.target), {}, {}
    if first and flux.has_retries:
        version = plan.target.version("upgrade: before", step.at("addons", first[0].number, "upgrade"))
        name = f"{plan.target.name}-version-{re.sub('[^a-z0-9]+', '-', version.lower()).rstrip('-')}"
        metadata = {"name": name, "namespace": plan.target.namespace}
        items.append(step.marked({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}))
        annotations = {cel.FOR_VERSION: version}
        condition = {"readyExpr": cel.may_apply_cluster(f"{plan.target.namespace}_{name}__ConfigMap", version)}
        if plan.upgrading:
            results.info("Flux 2.7 tells an upgrade from a new cluster by itself, so you can remove upgradingFrom")
    else:
        first = first if plan.upgrading else []
        require_existing_cluster(plan, first, step, results)
        explain_inactive_order(plan, step, results)
    waits = flux.waits([part.name for planned in first for part in parts[planned.name]])
    # No wait: the cluster is not ready until its addons are.
    flux.add(Part(CLUSTER, CLUSTER, items, False), [wait | condition for wait in waits], {})
    return annotations


def _add_gates(flux: "_Kustomizations", plan: Plan, step: Step, results: Results) -> list[str]:
    """Add the Kustomizations that wait for the API server and its version. Return those that every addon awaits."""
    target = plan.target
    if watched := target.capi_cluster or target.gardener_cluster:
        check = cel.API_IS_UP if target.capi_cluster else cel.KUBECONFIG_IS_READY
        flux.add_gate(_API_GATE, watched, watched.api_version, check)
    if (version := awaited_version(plan, step, results)) and target.capi_cluster:
        if plane := target.control_plane:
            flux.add_gate(_VERSION_GATE, plane, plane.api_version, cel.control_plane_runs(version))
        else:
            flux.add_gate(_VERSION_GATE, target.capi_cluster, f"{CLUSTER_API}/v1beta2", cel.cluster_runs(version))
    return [_API_GATE] if watched else []


def _declared_parts(planned: Planned, step: Step, results: Results) -> list[Part]:
    """Return an absent addon's parts from its settings, for when no earlier output shows them."""
    if planned.addon.chart:
        # A chart's Kustomization prunes on the management cluster.
        return [Part(planned.name, f"addons/{planned.name}", [], False)]
    if planned.addon.select is None:
        results.warning(
            f"no earlier output shows how {planned.name} was delivered, so it is taken for manifests, and a chart "
            "would stay installed; keep its chart or select beside state: absent",
            step.at("addons", planned.number),
        )
    return parts_of(planned)


def _read_flux_version(settings: Flux, step: Step) -> tuple[int, int]:
    found = re.fullmatch(r"v?([0-9]{1,9})\.([0-9]{1,9})(\.[0-9]+)?", settings.version or "2.5")
    if not found or (version := (int(found[1]), int(found[2]))) < _OLDEST:
        raise KrmError('the gates need Flux 2.5 or later; give a version such as "2.7"', step.at("flux", "version"))
    return version


def _check_source_namespace(source: Source, namespace: str, plan: Plan, step: Step, results: Results) -> None:
    """Report a Flux source that is, or on a first render may be, outside the namespace in which Flux looks."""
    problem = f"Flux looks for the {source.kind} {source.name} in the namespace {namespace}"
    spaces = {item.namespace for item in plan.others if item.kind == source.kind and item.name == source.name}
    if spaces and spaces.isdisjoint(("", namespace)):
        results.warning(f"{problem}; set source.namespace to {min(spaces)}", step.at("source"))
    elif not (spaces or source.namespace or plan.history.units):
        results.info(f"{problem}; if it is elsewhere, set source.namespace", step.at("source"))


class _Kustomizations:
    def __init__(self, plan: Plan, spec: Spec, step: Step, results: Results) -> None:
        source, settings = spec.source, spec.flux or Flux()
        if source is None or not source.name:
            raise KrmError("Flux needs the source that holds the output", step.at("source"), advice="set source.name")
        kubeconfig = find_kubeconfig(plan.target, spec, step)
        # Flux reads a kubeconfig only from its own object's namespace.
        self._namespace = kubeconfig.namespace or plan.target.namespace
        self._remote = {"kubeConfig": {"secretRef": {"name": kubeconfig.name, "key": kubeconfig.key}}}
        self._source = {"kind": source.kind, "name": dns_name(source.name, step.at("source", "name"))}
        if source.namespace:
            self._source["namespace"] = dns_label(source.namespace, step.at("source", "namespace"))
        self._root = source_root(source, plan.target, step)
        self._decryption: dict[str, object] = {"provider": "sops"}
        if secret := settings.decryption_secret:
            at = step.at("flux", "decryptionSecret")
            self._decryption["secretRef"] = {"name": dns_name(plan.target.expand(secret, step, at), at)}
        self._has_keys = bool(secret) or "decryption" in settings.kustomization
        self._target, self._step, self._results = plan.target, step, results
        self._chart_objects = ChartObjects(plan, self._namespace, step, results)
        self.has_retries = _read_flux_version(settings, step) >= _WITH_RETRIES
        self.delivery = Delivery(verbatim=plan.verbatim)
        assert step.settings
        kustomization, release = (step.settings.at("flux", field) for field in ("kustomization", "helmRelease"))
        check_fields(kustomization, _OWNED, _FREE, results)
        check_fields(release, OWNED_BY_RELEASE, FREE_IN_RELEASE, results)
        self._kustomization_settings = filled_copy(kustomization, plan.target, step)
        self._release_settings = filled_copy(release, plan.target, step)
        if not self.has_retries:
            warn_of_timeouts(plan, settings, step, results)
        _check_source_namespace(source, source.namespace or self._namespace, plan, step, results)

    def waits(self, parts: list[str]) -> list[dict[str, str]]:
        return [{"name": self._name(part)} for part in parts]

    def parts_of(self, planned: Planned) -> list[Part]:
        chart, name = planned.addon.chart, planned.name
        if chart is None:
            return parts_of(planned)
        repository = repository_spec(planned, chart, self._chart_objects, self._step)
        spec = release_spec(
            planned, chart, self._name(name), self._chart_objects, self._step, can_retry=self.has_retries
        )
        release = self._object(f"{FLUX_HELM}/v2", "HelmRelease", name, spec={"interval": "10m", **self._remote, **spec})
        merge(release.at("spec"), self._release_settings)
        source = self._object(f"{FLUX_SOURCES}/v1", "HelmRepository", name, spec=repository)
        # dependsOn works within one kind, so the release gets a Kustomization around it.
        return [Part(name, f"addons/{name}", [source, release], False)]

    def add(
        self,
        part: Part,
        waits: list[dict[str, str]],
        settings: dict[str, Any],
        annotations: dict[str, str] | None = None,
    ) -> KubeObject:
        spec: dict[str, Any] = {
            "interval": "10m",
            "retryInterval": "30s",
            "timeout": "5m",
            "sourceRef": self._source,
            "path": "./" + posixpath.normpath(f"{self._root}/{part.folder}"),
            "prune": True,
            # With the cluster gone, deleting remote objects never ends. And dropping a plan must not delete a cluster.
            "deletionPolicy": "Orphan",
            **settings,
            **(self._remote if part.is_for_workload else {}),
            **({"dependsOn": waits} if waits else {}),
        }
        for item in filter(is_encrypted, part.items):
            spec["decryption"] = self._decryption
            with self._results.collecting():
                _require_decryptable(item)
        if "decryption" in spec and not self._has_keys:
            self._results.warning(
                f"{part.folder} stays encrypted, and Flux will try only its controller's own keys; "
                "name a Secret with keys",
                self._step.at("flux", "decryptionSecret"),
            )
        self.delivery.folders[part.folder] = part.items
        spec["patches"] = lock(self.delivery, part.folder, spec | (annotations or {}))
        annotations = {**(annotations or {}), **({} if part.items else {STATE: "absent"})}
        made = self._object(f"{FLUX_KUSTOMIZE}/v1", "Kustomization", part.name, annotations, spec=spec)
        merge(made.at("spec"), self._kustomization_settings)
        self.delivery.management.append(made)
        return made

    def add_gate(self, name: str, watched: KubeObject, api_version: str, check: str) -> None:
        """Add a Kustomization that only waits for an object on the management cluster to pass a health check."""
        # Health checks run on the cluster that a Kustomization applies to, so an addon's own cannot do this.
        kind = {"apiVersion": api_version, "kind": watched.kind}
        # A check holds one of Flux's four workers until it fails or times out, so a closed gate fails at once.
        timing = {"retryInterval": "2m", "timeout": "30s"}
        settings = {
            **timing,
            "deletionPolicy": "Delete",
            "healthChecks": [{**kind, "name": watched.name, "namespace": watched.namespace or self._target.namespace}],
            "healthCheckExprs": [{**kind, "current": check, "failed": f"!({check})"}],
        }
        # The folder needs one object, to bear the lock.
        part = Part(name, name.replace("gate-", "gates/"), [self._object("v1", "ConfigMap", name)], False)
        self.add(part, [], settings).set("spec", "timeout", value=timing["timeout"])

    def _name(self, part: str) -> str:
        return object_name(self._target, part, self._step)

    def _object(
        self, api_version: str, kind: str, part: str, annotations: dict[str, str] | None = None, **body: object
    ) -> KubeObject:
        metadata: dict[str, object] = {"name": self._name(part), "namespace": self._namespace}
        if annotations:
            metadata["annotations"] = annotations
        return self._step.marked({"apiVersion": api_version, "kind": kind, "metadata": metadata, **body})


def _require_decryptable(item: KubeObject) -> None:
    """Raise unless Flux can decrypt the object once the plan has added its labels and annotations."""
    from krmkit.sops.flux import require_flux_can_decrypt

    marks = [("metadata", "labels", MANAGED_BY), *(("metadata", "annotations", key) for key in (GENERATED_BY, LOCK))]
    require_flux_can_decrypt(item, marks)
