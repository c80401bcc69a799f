"""A real kube-apiserver validates what is generated, and evaluates the gates."""

import re

import pytest

from tests.plan_addons.harness import NEW, OLD, addon, chart, cluster, kyma, labelled, make, payload, planned, stream
from tests.plan_addons.model.cluster_api import held_by
from tests.plan_addons.placement.harness import secret, upstream_text
from tests.rigs.apiserver import ApiError, load_objects
from tests.rigs.upstream import upstream

VALUES = {"replicas": 2, "note": "{{ .Release.Name }}"}
CSI = {"name": "csi", "select": {"labels": {"addon": "csi"}}, "placement": "management", "credentials": ["aws-secret"]}
PLANS = {
    "flux": [
        addon("cni", upgrade="before"),
        CSI | {"dependsOn": ["cni"], "upgrade": "after"},
        chart("dns", "cni", upgrade="during", values=VALUES),
    ],
    "argo": [
        addon("cni", upgrade="before"),
        CSI | {"dependsOn": ["cni"], "upgrade": "after", "onDelete": "before"},
        chart("dns", "cni", upgrade="during", values=VALUES, repository="oci://registry.example.com/charts"),
    ],
    "crs": [addon("cni"), CSI],
    "caaph": [chart("dns", values=VALUES)],
}


@pytest.mark.parametrize("backend", PLANS)
def test_every_generated_object_passes_strict_validation(crd_apiserver, backend):
    objects = [cluster()]
    if backend != "caaph":
        objects += [payload("cni"), secret("aws-secret", keys=["key_id", "access_key"])]
        objects += labelled(upstream_text("ebs"), "csi")
    output = planned(backend, PLANS[backend], objects, upgradingFrom=OLD, apiEndpoint="api.example.com:6443")
    # The upstream folder has no CRD for a HelmRepository.
    generated = [obj for objs in output.folders.values() for obj in objs if obj["kind"] != "HelmRepository"]
    embedded = [each for obj in generated if "resources.yaml" in obj.get("data", {}) for each in held_by(obj)]
    own_kind = {"flux": "HelmRelease", "argo": "Application", "crs": "ClusterResourceSet", "caaph": "HelmChartProxy"}
    assert own_kind[backend] in {obj["kind"] for obj in generated}
    crd_apiserver.validate(generated + embedded)


def test_a_v1beta1_cluster_gets_a_v1beta1_resource_set(crd_apiserver):
    old = make("cluster.x-k8s.io/v1beta1", "Cluster", "c1", "fleet", spec={})
    output = planned("crs", [addon("cni")], [old, payload("cni")])
    assert output.one("ClusterResourceSet", "c1-cni")["apiVersion"] == "addons.cluster.x-k8s.io/v1beta1"
    crd_apiserver.validate([output.one("ClusterResourceSet", "c1-cni")])


def test_calico_is_chunked_so_that_client_side_apply_takes_it(crd_apiserver):
    calico = labelled(upstream("corpus/cni/calico.yaml").read_text(), "cni")
    output = planned("crs", [addon("cni")], [cluster(), *calico])
    holders = [item for item in output.items if item.kind == "ConfigMap"]
    assert len(holders) > 1
    assert len([obj for item in holders for obj in held_by(item.get())]) == len(calico)
    crd_apiserver.apply(make("v1", "Namespace", "fleet"))
    crd_apiserver.kubectl("apply", "--dry-run=server", "-f", "-", stdin="---\n".join(i.to_yaml() for i in holders))


def conditions(**states):
    when = "2026-01-01T00:00:00Z"
    return [
        {"type": kind, "status": state, "reason": "Test", "message": "", "lastTransitionTime": when}
        for kind, state in states.items()
    ]


def running(*versions):
    control_plane = {"versions": [{"version": version, "replicas": 1} for version in versions]}
    return {"conditions": conditions(ControlPlaneInitialized="True", Available="False"), "controlPlane": control_plane}


# A status, and whether the API gate and the version gate are open.
STATES = {
    "empty status": ({}, False, False),
    "no conditions yet": ({"phase": "Pending", "conditions": []}, False, False),
    "another condition": ({"conditions": conditions(InfrastructureReady="True")}, False, False),
    "not initialized": ({"conditions": conditions(ControlPlaneInitialized="False")}, False, False),
    "no control plane status": ({"conditions": conditions(ControlPlaneInitialized="True")}, True, False),
    "no versions": (running() | {"controlPlane": {"replicas": 1}}, True, False),
    "empty versions": (running(), True, False),
    "before the upgrade": (running(OLD), True, False),
    "during the upgrade": (running(OLD, NEW), True, False),
    "after the upgrade, or new and without a CNI": (running(NEW), True, True),
}


def gate(output, name):
    return output.one("Kustomization", name)["spec"]["healthCheckExprs"][0]["current"]


@pytest.fixture(scope="module")
def evaluate(crd_apiserver, tmp_path_factory):
    """Each gate is a validation rule of a kind whose status has the upstream schema's shape and no required field."""
    capi = planned("flux", [addon("dns", upgrade="after")])
    gates = {
        "api": gate(capi, "c1-gate-api"),
        "version": gate(capi, "c1-gate-version"),
        "kyma": gate(planned("flux", [addon("dns")], [*kyma(), payload("dns")]), "r1-gate-api"),
    }

    def status_schema(name):
        (crd,) = load_objects(upstream(f"crds/{name}.yaml").read_text())
        (stored,) = [version for version in crd["spec"]["versions"] if version["storage"]]
        return stored["schema"]["openAPIV3Schema"]["properties"]["status"]

    properties = {}
    for name, expression in gates.items():
        status = status_schema("kyma-gardenercluster" if name == "kyma" else "capi-cluster")
        status.pop("minProperties", None)
        status["properties"].get("controlPlane", {}).get("properties", {}).get("versions", {}).pop("minItems", None)
        # Flux binds the object's top-level fields as variables; a rule has them under `self`.
        rule = {"rule": re.sub(r"(?<![.\w])status\.", "self.status.", expression), "message": "the gate is closed"}
        properties[name] = {"type": "object", "properties": {"status": status}, "x-kubernetes-validations": [rule]}
    schema = {"openAPIV3Schema": {"type": "object", "properties": properties}}
    spec = {
        "group": "plan.example.com",
        "scope": "Cluster",
        "names": {"kind": "Gate", "plural": "gates"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    path = tmp_path_factory.mktemp("gates") / "crd.yaml"
    path.write_text(
        stream([make("apiextensions.k8s.io/v1", "CustomResourceDefinition", "gates.plan.example.com", spec=spec)])
    )
    crd_apiserver.install_crds([path])

    def evaluate(name, obj):
        try:
            crd_apiserver.validate([make("plan.example.com/v1", "Gate", "probe", **{name: obj})])
        except ApiError as error:
            if "no such key: status" in str(error):
                return "no status"
            assert "the gate is closed" in str(error) and "evaluating rule" not in str(error)
            return False
        return True

    return evaluate


@pytest.mark.parametrize("state", STATES)
def test_the_gates_open_only_when_they_should(evaluate, state):
    status, api, version = STATES[state]
    assert (evaluate("api", {"status": status}), evaluate("version", {"status": status})) == (api, version)


@pytest.mark.parametrize("name", ["api", "version", "kyma"])
def test_no_gate_opens_on_an_object_without_a_status(evaluate, name):
    assert evaluate(name, {}) == "no status"


@pytest.mark.parametrize(("status", "is_open"), [({}, False), ({"state": "Error"}, False), ({"state": "Ready"}, True)])
def test_the_kyma_gate_waits_for_the_kubeconfig(evaluate, status, is_open):
    assert evaluate("kyma", {"status": status}) is is_open
