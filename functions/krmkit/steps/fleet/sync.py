"""The Kustomization or Application that applies each cluster's `management` folder."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from krm_sdk import KrmError, KubeObject, Location, Results, parse_objects
from krmkit.definitions import Definition, describe, fact_values, fill_template
from krmkit.files import KUSTOMIZATIONS, read_bytes
from krmkit.kube import ARGO, CLUSTER_API, FLUX_KUSTOMIZE
from krmkit.kube.marks import MANAGED_BY
from krmkit.kube.references import Index
from krmkit.steps.plan_addons.delivery import MANAGEMENT
from krmkit.steps.plan_addons.spec import Argo, Flux, Source, Spec
from krmkit.wording import listing

from .division import Fleet

# The folder that holds them, beside the clusters' own.
SYNC = "_sync"


class _Planned(NamedTuple):
    definition: Definition
    spec: Spec
    source: Source
    # Of its `management` folder, in the repository.
    path: str


class Sync:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._planned: list[_Planned] = []
        for definition in fleet.definitions:
            for spec in (plan.spec for plan in fleet.plans.get(definition.name, ())):
                assert isinstance(spec, Spec)
                # The default path is no cluster's. The cluster's own run reports that, and any other wrong setting.
                if spec.backend in ("flux", "argo") and spec.source and spec.source.path != ".":
                    with suppress(KrmError):
                        path = posixpath.join(self._filled(spec.source.path, definition), MANAGEMENT)
                        self._planned.append(_Planned(definition, spec, spec.source, posixpath.normpath(path)))

    def objects(self) -> list[KubeObject]:
        made = {}
        for planned in self._planned:
            with suppress(KrmError):
                item = self._kustomization(planned) if planned.spec.backend == "flux" else self._application(planned)
                item.path = f"{SYNC}/{planned.definition.name}.yaml"
                made[item.path] = item
        return list(made.values())

    def warn_of_unapplied(self, output: str | None, results: Results) -> None:
        """Warn if the user's own Kustomizations or Applications apply some clusters' folders, but not all.

        They may be in the input, or in a `fleet-sync.yaml` beside the output folder.
        """
        items = list(self._fleet.items)
        if output and os.path.isfile(file := os.path.normpath(os.path.join(output, os.pardir, "fleet-sync.yaml"))):
            try:
                items += parse_objects(read_bytes(file), source=file)
            except KrmError:
                problem = "this cannot be read as manifests, so it may leave out a cluster"
                results.warning(f"{problem}; correct it, or delete it", Location(file=file))
        appliers = {path: item for item in items for path in paths_applied_by(item)}
        if SYNC in map(posixpath.basename, appliers):
            return
        found = [appliers[planned.path] for planned in self._planned if planned.path in appliers]
        if found and (missing := [planned.path for planned in self._planned if planned.path not in appliers]):
            problem = f"this applies a cluster's folder, but no {found[0].kind} applies {listing(missing)}"
            results.warning(f"{problem}; add one for each, or apply the folder {SYNC} in place of them all", found[0])

    def _kustomization(self, planned: _Planned) -> KubeObject:
        definition, spec, source, path = planned
        flux = spec.flux or Flux()
        keys = {"secretRef": {"name": flux.decryption_secret}} if flux.decryption_secret else {}
        settings = {
            "interval": "10m",
            "retryInterval": "30s",
            "sourceRef": {"kind": source.kind, "name": source.name}
            | ({"namespace": source.namespace} if source.namespace else {}),
            "path": f"./{path}",
            "prune": True,
            # Removing a cluster from the repository must not delete it.
            **({"deletionPolicy": "Orphan"} if self._is_in_management(definition.item) else {}),
            "decryption": {"provider": "sops", **keys, **flux.kustomization.get("decryption", {})},
            **{key: value for key, value in flux.kustomization.items() if key == "serviceAccountName"},
        }
        # Beside the plan's own Kustomizations, where the source and the keys are.
        namespace = (spec.kubeconfig and spec.kubeconfig.namespace) or definition.item.namespace or "default"
        metadata = {"name": definition.name, "namespace": namespace}
        return self._object(f"{FLUX_KUSTOMIZE}/v1", "Kustomization", metadata, settings, definition)

    def _application(self, planned: _Planned) -> KubeObject:
        definition, spec, source, path = planned
        argo = spec.argo or Argo()
        metadata = {
            "name": f"{definition.name}.{MANAGEMENT}",
            "namespace": argo.namespace,
            # Deleting this deletes the cluster, so only a person may do that.
            "annotations": {"argocd.argoproj.io/sync-options": "Prune=false,Delete=false"},
            "finalizers": ["resources-finalizer.argocd.argoproj.io"],
        }
        settings = {
            "project": argo.application.get("project", argo.project),
            "source": {"repoURL": source.url, "targetRevision": source.revision or "HEAD", "path": path},
            "destination": {"server": "https://kubernetes.default.svc"},
            "syncPolicy": {"automated": {"prune": True, "selfHeal": True}},
        }
        return self._object(f"{ARGO}/v1alpha1", "Application", metadata, settings, definition)

    def _object(
        self, api_version: str, kind: str, metadata: dict[str, Any], spec: dict[str, Any], definition: Definition
    ) -> KubeObject:
        metadata = metadata | {"labels": {MANAGED_BY: "krmkit"}}
        item = KubeObject({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
        for leaf in [leaf for leaf in item.leaves() if "{cluster" in leaf.text] if item.may_contain("{cluster") else ():
            item.set(*leaf.path, value=self._filled(leaf.text, definition))
        return item

    def _is_in_management(self, cluster: KubeObject) -> bool:
        """Return whether the plan leaves a Cluster in `management`, as it does if it lacks the control plane."""
        if cluster.group != CLUSTER_API or cluster.has("spec", "topology"):
            return False
        kind, name = (cluster.get_str("spec", "controlPlaneRef", key, default="") for key in ("kind", "name"))
        planes = self._index.find(kind, name, cluster.namespace)
        return not any(plane in self._fleet.placed and not plane.is_local_config for plane in planes)

    def _filled(self, template: str, definition: Definition) -> str:
        def values(fact: str) -> list[str]:
            if fact == "name":
                return [definition.name]
            return fact_values(describe(definition, self._index), fact, Location())

        return fill_template(template, values)

    @cached_property
    def _index(self) -> Index:
        return Index(self._fleet.items)


def pruned_with(cluster: str, synced: list[KubeObject], last_output: list[KubeObject]) -> list[KubeObject]:
    """Return what Flux deletes when a cluster's file leaves `_sync`, whose objects are `synced`.

    Gates are left out, as they hold nothing. So are a Namespace, which is annotated against pruning, and a
    Kustomization that orphans its objects.
    """

    def orphans(item: KubeObject) -> bool:
        return item.get_str("spec", "deletionPolicy", default="") == "Orphan"

    path = f"{SYNC}/{cluster}.yaml"
    if not any(item.path == path and item.group == FLUX_KUSTOMIZE and not orphans(item) for item in synced):
        return []
    managed = (item for item in last_output if posixpath.dirname(item.path or "") == MANAGEMENT)
    applied = (item for item in managed if posixpath.basename(item.path or "") not in KUSTOMIZATIONS)
    return [
        item
        for item in applied
        if not (item.kind == "Namespace" or item.name.startswith(f"{cluster}-gate-") or orphans(item))
    ]


def paths_applied_by(item: KubeObject) -> Iterator[str]:
    """Yield the folders that a Flux Kustomization or an Argo CD Application applies."""
    is_applier = item.is_kind("Kustomization", group=FLUX_KUSTOMIZE) or item.is_kind("Application", group=ARGO)
    for field in ("spec.path", "spec.source.path", "spec.sources.*.path") if is_applier else ():
        yield from (posixpath.normpath(path.get_str(default="")).lstrip("/") for path in item.find(field))
