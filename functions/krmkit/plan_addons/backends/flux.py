"""Flux: one Kustomization for each folder, joined by dependsOn."""

import posixpath
from typing import Any

from krm_sdk import KrmError, KubeObject, Results
from krmkit.engine.marks import GENERATED_BY, MANAGED_BY
from krmkit.engine.step import Step
from krmkit.sops import is_encrypted

from ..bootstrap import refuse_deadlock
from ..delivery import (
    CLUSTER,
    Delivery,
    addon_folder,
    awaited_version,
    cluster_copies,
    controller_folder,
    object_name,
    require_cluster_objects,
    require_existing_cluster,
    source_root,
)
from ..lock import LOCK, lock
from ..names import dns_label, dns_name
from ..plan import Plan, Planned
from ..spec import Chart, Spec
from ..target import CAPI, find_kubeconfig

# Not Available, which needs the CNI. And `filter().all()` would be true while the condition is missing.
_API_IS_UP = (
    "has(status.conditions) && status.conditions.exists(c, c.type == 'ControlPlaneInitialized' && c.status == 'True')"
)
_RUNS_VERSION = (
    "has(status.controlPlane) && has(status.controlPlane.versions) && size(status.controlPlane.versions) > 0 && "
    "status.controlPlane.versions.all(v, v.version == '{}')"
)
_KUBECONFIG_IS_READY = "has(status.state) && status.state == 'Ready'"
_API_GATE, _VERSION_GATE = "gate-api", "gate-version"


def deliver(plan: Plan, spec: Spec, step: Step, results: Results) -> Delivery:
    require_cluster_objects(plan, [(planned, "upgrade") for planned in plan.upgraded("before")], step, results)
    refuse_deadlock(plan.addons, step, results)
    first = plan.upgraded("before") if plan.upgrading else []
    require_existing_cluster(plan, first, step, results)
    flux = _Kustomizations(plan, spec, step, results)
    target = plan.target

    if target.objects:
        # No wait: the cluster is not ready until its addons are.
        flux.add(CLUSTER, CLUSTER, cluster_copies(target), [part for planned in first for part in _parts(planned)], {})
    gates = []
    if watched := target.capi_cluster or target.gardener_cluster:
        check = _API_IS_UP if target.capi_cluster else _KUBECONFIG_IS_READY
        flux.add_gate(_API_GATE, watched, watched.api_version, check)
        gates = [_API_GATE]
    if (version := awaited_version(plan, step, results)) and target.capi_cluster:
        flux.add_gate(_VERSION_GATE, target.capi_cluster, f"{CAPI}/v1beta2", _RUNS_VERSION.format(version))

    by_name = {planned.name: planned for planned in plan.addons}
    stages = {"during": [CLUSTER] if target.objects else [], "after": [_VERSION_GATE]}
    for planned in plan.addons:
        waits = gates + stages.get(planned.addon.upgrade, [])
        waits += [part for name in dict.fromkeys(planned.addon.depends_on) for part in _parts(by_name[name])]
        if planned.addon.chart:
            # dependsOn works within one kind, so the release gets a Kustomization around it.
            flux.add(
                planned.name, addon_folder(planned), flux.release(planned, planned.addon.chart), waits, {"wait": True}
            )
        if planned.workload:
            flux.add(
                planned.name, addon_folder(planned), planned.workload, waits, {"wait": True, "kubeConfig": flux.remote}
            )
        if planned.management:
            # Beside the node side, not after it: either may be unhealthy until the other is there.
            settings = {"wait": True, "deletionPolicy": "Delete"}
            flux.add(f"{planned.name}-controller", controller_folder(planned), planned.management, waits, settings)
    return flux.delivery


def _parts(planned: Planned) -> list[str]:
    own = [planned.name] if planned.workload or planned.addon.chart else []
    return own + ([f"{planned.name}-controller"] if planned.management else [])


class _Kustomizations:
    def __init__(self, plan: Plan, spec: Spec, step: Step, results: Results) -> None:
        source = spec.source
        if source is None or not source.name:
            raise KrmError("Flux needs the source that holds the output; set source.name", step.at("source"))
        self._source = {"kind": source.kind, "name": dns_name(source.name, step.at("source", "name"))}
        if source.namespace:
            self._source["namespace"] = dns_label(source.namespace, step.at("source", "namespace"))
        self._root = source_root(source, step)
        self._decryption: dict[str, object] = {"provider": "sops"}
        if secret := spec.flux and spec.flux.decryption_secret:
            at = step.at("flux", "decryptionSecret")
            self._decryption["secretRef"] = {"name": dns_name(step.expand(secret, at), at)}
        kubeconfig = find_kubeconfig(plan.target, spec, step)
        # Flux reads a kubeconfig only from its own object's namespace.
        self._namespace = kubeconfig.namespace
        self._target, self._step, self._results = plan.target, step, results
        self.remote = {"secretRef": {"name": kubeconfig.name, "key": kubeconfig.key}}
        self.delivery = Delivery([], {})

    def add(self, part: str, folder: str, items: list[KubeObject], waits: list[str], settings: dict[str, Any]) -> None:
        spec: dict[str, Any] = {
            "interval": "10m",
            "retryInterval": "30s",
            "timeout": "5m",
            "sourceRef": self._source,
            "path": "./" + posixpath.normpath(f"{self._root}/{folder}"),
            "prune": True,
            # With the cluster gone, deleting remote objects never ends. And dropping a plan must not delete a cluster.
            "deletionPolicy": "Orphan",
            **settings,
        }
        if waits:
            spec["dependsOn"] = [{"name": self._name(planned)} for planned in waits]
        for item in filter(is_encrypted, items):
            spec["decryption"] = self._decryption
            with self._results.collecting():
                _require_decryptable(item)
        if "decryption" in spec and "secretRef" not in self._decryption:
            self._results.warning(
                f"{folder} stays encrypted, and Flux will try only its controller's own keys; name a Secret with keys",
                self._step.at("flux", "decryptionSecret"),
            )
        spec["patches"] = lock(items, spec)
        self.delivery.folders[folder] = items
        self.delivery.management.append(
            self._object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", part, spec=spec)
        )

    def add_gate(self, part: str, watched: KubeObject, api_version: str, check: str) -> None:
        """Health checks run where a Kustomization applies, so one that watches the management cluster stands alone."""
        kind = {"apiVersion": api_version, "kind": watched.kind}
        settings = {
            "deletionPolicy": "Delete",
            "healthChecks": [{**kind, "name": watched.name, "namespace": watched.namespace or self._target.namespace}],
            "healthCheckExprs": [{**kind, "current": check}],
        }
        # The folder needs one object, to bear the lock.
        self.add(part, part.replace("gate-", "gates/"), [self._object("v1", "ConfigMap", part)], [], settings)

    def release(self, planned: Planned, chart: Chart) -> list[KubeObject]:
        repository = {"interval": "1h", "url": chart.repository}
        if chart.repository.startswith("oci://"):
            repository["type"] = "oci"
        reference = {"kind": "HelmRepository", "name": self._name(planned.name)}
        release = {
            "interval": "10m",
            "chart": {"spec": {"chart": chart.name, "version": chart.version, "sourceRef": reference}},
            "kubeConfig": self.remote,
            "releaseName": chart.release_name or planned.name,
            "targetNamespace": chart.namespace,
            "storageNamespace": chart.namespace,
            # A new cluster may have no nodes yet, and by default a failed install is never tried again.
            "install": {"createNamespace": True, "remediation": {"retries": -1}},
            "upgrade": {"crds": "CreateReplace"},
            **({"values": chart.values} if chart.values else {}),
        }
        return [
            self._object("source.toolkit.fluxcd.io/v1", "HelmRepository", planned.name, spec=repository),
            self._object("helm.toolkit.fluxcd.io/v2", "HelmRelease", planned.name, spec=release),
        ]

    def _name(self, part: str) -> str:
        return object_name(self._target, part, self._step)

    def _object(self, api_version: str, kind: str, part: str, **body: object) -> KubeObject:
        metadata = {"name": self._name(part), "namespace": self._namespace}
        return self._step.marked({"apiVersion": api_version, "kind": kind, "metadata": metadata, **body})


def _require_decryptable(item: KubeObject) -> None:
    """Flux must still be able to decrypt it once it bears the plan's marks."""
    from krmkit.sops.flux import require_flux_can_decrypt

    marks = [("metadata", "labels", MANAGED_BY), *(("metadata", "annotations", key) for key in (GENERATED_BY, LOCK))]
    require_flux_can_decrypt(item, marks, otherwise=", or run decrypt-sops first")
