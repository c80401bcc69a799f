"""Finds the workload cluster that a plan is for: its name, its objects and its kubeconfig."""

from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location
from krmkit.definitions import (
    Definition,
    Description,
    choose_definition,
    describe,
    fill_template,
    find_definitions,
    is_cluster_api,
    management_groups,
)
from krmkit.definitions.ownership import Ownership
from krmkit.kube import CLUSTER_API, CLUSTER_API_ADDONS
from krmkit.kube.references import SECRET_MAKERS
from krmkit.steps.engine.step import Step
from krmkit.wording import listing

from .inputs import PlanInputs
from .names import dns_label, dns_name, read_version
from .spec import Kubeconfig, Spec

KYMA = "infrastructuremanager.kyma-project.io"


class Target(NamedTuple):
    name: str
    namespace: str
    definition: Description | None
    gardener_cluster: KubeObject | None
    # The items that hold its version, the definition first. Empty if the plan cannot apply them all.
    objects: list[KubeObject]
    control_plane: KubeObject | None
    # What else it needs on the management cluster: its Namespace, and the Secrets that it refers to.
    needs: frozenset[KubeObject] = frozenset()

    @property
    def capi_cluster(self) -> KubeObject | None:
        return self.definition.item if self.definition and self.definition.item.group == CLUSTER_API else None

    @property
    def own_items(self) -> set[KubeObject | None]:
        definition = self.definition.item if self.definition else None
        return {*self.objects, self.gardener_cluster, self.control_plane, definition}

    def expand(self, template: str, step: Step, at: Location) -> str:
        """Fill in a template. The name is known even without a definition."""
        if self.definition is None:
            template = fill_template(template, lambda fact: [self.name if fact == "name" else f"{{cluster.{fact}}}"])
        return step.expand(template, at, cluster=self.definition)

    def version(self, purpose: str, at: Location) -> str:
        """Return the cluster's Kubernetes version, with the leading `v` that Cluster API reports."""
        text = self.definition and self.definition.version
        if not self.definition or not text:
            problem = f"{purpose} needs the cluster's Kubernetes version, and the list does not state it"
            raise KrmError(problem, at, advice="add the cluster's definition and its control plane object")
        return read_version(text, self.definition.item.location)


def find_target(spec: Spec, inputs: PlanInputs, step: Step) -> Target:
    at = step.at("cluster")
    wanted = spec.cluster and step.expand(spec.cluster, at)
    items = inputs.visible
    chosen = choose_definition(items, wanted, at) if find_definitions(items) else None
    definition = describe(chosen, items) if chosen else None
    name = (definition.name if definition else wanted) or step.run.cluster or ""
    gardener = None if definition and definition.item.group == CLUSTER_API else _gardener_cluster(items, name, at)
    name = name or (gardener.name if gardener else "")
    if not name:
        raise KrmError("the list has no named cluster definition", at, advice="add one, or set cluster and kubeconfig")
    namespace = (definition and definition.namespace) or (gardener and gardener.namespace) or "default"
    place = definition.item.at("metadata").location if definition else at
    ownership = Ownership(items)
    objects, control_plane = _cluster_objects(definition, ownership, inputs) if definition else ([], None)
    # What other clusters use too must not wait at this one's gates.
    objects = [item for item in objects if not step.is_shared(item)]
    needs = [item for item in items if item.kind == "Namespace" and item.name == namespace]
    needs += [item for item in ownership.parts_of(chosen) if item.kind in SECRET_MAKERS] if chosen else []
    name, namespace = dns_name(name, place), dns_label(namespace, place)
    return Target(name, namespace, definition, gardener, objects, control_plane, frozenset(needs))


def find_kubeconfig(target: Target, spec: Spec, step: Step) -> Kubeconfig:
    if given := spec.kubeconfig:
        at = step.at("kubeconfig", "name")
        namespace = dns_label(given.namespace or target.namespace, step.at("kubeconfig", "namespace"))
        return Kubeconfig(name=dns_name(target.expand(given.name, step, at), at), key=given.key, namespace=namespace)
    if target.capi_cluster:
        return Kubeconfig(name=f"{target.name}-kubeconfig", namespace=target.namespace)
    if target.gardener_cluster:
        secret = target.gardener_cluster.at("spec", "kubeconfig", "secret")
        name, key, namespace = (str(secret[field] or "") for field in ("name", "key", "namespace"))
        return Kubeconfig(
            name=dns_name(name, secret.location), key=key or "config", namespace=dns_label(namespace, secret.location)
        )
    raise KrmError(
        "Flux needs the workload cluster's kubeconfig; add its Cluster API Cluster or its GardenerCluster to the list, "
        "or name the Secret here",
        step.at("kubeconfig"),
    )


def _gardener_cluster(items: list[KubeObject], name: str, at: Location) -> KubeObject | None:
    found = [
        item
        for item in items
        if item.is_kind("GardenerCluster", group=KYMA)
        and (not name or name in (*item.names, item.get("spec", "shoot", "name")))
    ]
    if len(found) > 1:
        problem = f"found several GardenerClusters: {listing(item.name for item in found)}"
        raise KrmError(problem, at, advice="name one here")
    return found[0] if found else None


def _cluster_objects(
    definition: Description, ownership: Ownership, inputs: PlanInputs
) -> tuple[list[KubeObject], KubeObject | None]:
    """Return the Cluster API objects that the plan applies, and the control plane unless there is a topology."""
    cluster = definition.item
    deliverable = set(inputs.deliverable)
    is_applied = cluster.group in management_groups() and cluster in deliverable
    if cluster.group != CLUSTER_API:
        return [cluster] if is_applied else [], None
    parts = ownership.parts_of(Definition(definition.name, cluster), common=False)
    control_plane = None
    if not cluster.get("spec", "topology"):
        kind = cluster.get_str("spec", "controlPlaneRef", "kind")
        control_plane = next((part for part in parts if part.kind == kind), None)
        is_applied &= control_plane in deliverable
    # A ClusterResourceSet that is labelled for the cluster has no part in its version.
    own = [part for part in parts if part in deliverable and is_cluster_api(part) and part.group != CLUSTER_API_ADDONS]
    return own if is_applied else [], control_plane
