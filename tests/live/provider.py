"""Stands in for Cluster API's providers and for the kubelets, by writing status."""

import json
import threading

from tests.live.flux import listed, patch
from tests.plan_addons.harness import make

CAPI = "cluster.x-k8s.io/v1beta2"
INFRASTRUCTURE, CONTROL_PLANE = f"infrastructure.{CAPI}", f"controlplane.{CAPI}"
KINDS = {"RigCluster": INFRASTRUCTURE, "RigControlPlane": CONTROL_PLANE}


def crds():
    for name, api_version in KINDS.items():
        group, version = api_version.split("/")
        anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": anything, "status": anything}}}
        served = {"name": version, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
        for kind in (name, f"{name}Template"):
            names = {"kind": kind, "plural": f"{kind.lower()}s"}
            spec = {"group": group, "names": names, "scope": "Namespaced", "versions": [served]}
            name_of_crd = f"{names['plural']}.{group}"
            yield make(
                "apiextensions.k8s.io/v1", "CustomResourceDefinition", name_of_crd, labels={CAPI: version}, spec=spec
            )


def with_class(namespace, version, labels):
    """Return the Cluster c1 with a topology, and its ClusterClass."""
    templates = [
        make(api_version, f"{kind}Template", "standard", namespace, spec={"template": {"spec": {"region": "here"}}})
        for kind, api_version in KINDS.items()
    ]
    infrastructure, control_plane = (
        {"templateRef": {"apiVersion": one["apiVersion"], "kind": one["kind"], "name": "standard"}} for one in templates
    )
    parts = {"infrastructure": infrastructure, "controlPlane": control_plane}
    topology = {"classRef": {"name": "standard"}, "version": version}
    return [
        *templates,
        make(CAPI, "ClusterClass", "standard", namespace, spec=parts),
        make(CAPI, "Cluster", "c1", namespace, labels=labels, spec={"topology": topology}),
    ]


def without_class(namespace, version, labels):
    """Return the Cluster c1, and the two objects that it refers to."""
    infrastructure, control_plane = (
        {"apiGroup": api_version.partition("/")[0], "kind": kind, "name": "c1"} for kind, api_version in KINDS.items()
    )
    parts = {"infrastructureRef": infrastructure, "controlPlaneRef": control_plane}
    return [
        make(INFRASTRUCTURE, "RigCluster", "c1", namespace, spec={"region": "here"}),
        make(CONTROL_PLANE, "RigControlPlane", "c1", namespace, spec={"version": version}),
        make(CAPI, "Cluster", "c1", namespace, labels=labels, spec=parts),
    ]


class Provider:
    """Makes the workload API server the cluster c1 of a tenant."""

    def __init__(self, tenant, workload):
        self._tenant, self._server, self._workload = tenant, tenant.server, workload

    def wanted_version(self):
        return self._part("RigControlPlane")["spec"]["version"]

    def provision(self):
        """Publish the kubeconfig. Like kubeadm's provider, this comes before the control plane is initialized."""
        infrastructure, control_plane = map(self._part, KINDS)
        endpoint = {"host": "127.0.0.1", "port": self._workload.port}
        patch(self._server, infrastructure, {"spec": {"controlPlaneEndpoint": endpoint}})
        patch(self._server, infrastructure, {"status": {"initialization": {"provisioned": True}}}, "/status")
        kubeconfig = json.loads(self._workload.kubectl("config", "view", "--flatten", "--output=json").stdout)
        fields = {"type": "cluster.x-k8s.io/secret", "stringData": {"value": json.dumps(kubeconfig)}}
        labels = {"cluster.x-k8s.io/cluster-name": "c1"}
        secret = make("v1", "Secret", "c1-kubeconfig", self._tenant.namespace, labels=labels, **fields)
        owner = {field: control_plane["metadata"][field] for field in ("name", "uid")}
        secret["metadata"]["ownerReferences"] = [owner | {"apiVersion": CONTROL_PLANE, "kind": "RigControlPlane"}]
        self._server.apply(secret)

    def run(self, *versions):
        """Report an initialized control plane with one machine of each version, and wait for the Cluster to say so."""
        control_plane, machines = self._part("RigControlPlane"), [{"version": one, "replicas": 1} for one in versions]
        status = {"initialization": {"controlPlaneInitialized": True}, "version": versions[0], "versions": machines}
        status["observedGeneration"] = control_plane["metadata"]["generation"]
        patch(self._server, control_plane, {"status": status}, "/status")

        def is_reported():
            status = self._tenant.get("Cluster", "c1", CAPI).get("status", {})
            return status.get("controlPlane", {}).get("versions") == machines

        self._tenant.wait(is_reported, f"the Cluster to report {versions}")

    def _part(self, kind):
        """Return the provider's object, once Cluster API has adopted it."""

        def owned():
            found = listed(self._server, KINDS[kind], kind, self._tenant.namespace)
            owners = [owner["kind"] for one in found for owner in one["metadata"].get("ownerReferences", [])]
            return "Cluster" in owners and found[0]

        return self._tenant.wait(owned, f"the {kind}")


class Kubelets(threading.Thread):
    """Rolls out each Deployment of a namespace at once, unless its name is in `held`."""

    def __init__(self, server, namespace):
        super().__init__(daemon=True)
        self._server, self._namespace, self._stopped, self.held = server, namespace, threading.Event(), set()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self.join()

    def run(self):
        counts = dict.fromkeys(["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"], 1)
        conditions = [
            {"type": "Available", "status": "True"},
            {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
        ]
        while not self._stopped.wait(0.5):
            for one in listed(self._server, "apps/v1", "Deployment", self._namespace):
                generation = one["metadata"]["generation"]
                if one["metadata"]["name"] not in self.held and one["status"].get("observedGeneration") != generation:
                    status = counts | {"observedGeneration": generation, "conditions": conditions}
                    self._server.request("PATCH", f"{self._server.path(one)}/status", {"status": status})
