"""A real kube-apiserver validates what is generated, and Google's CEL evaluates the gates."""

import pytest

from tests.plan_addons.harness import (
    NEW,
    OLD,
    addon,
    chart,
    cluster,
    kubeadm_cluster,
    kyma,
    labelled,
    make,
    payload,
    planned,
)
from tests.plan_addons.model.cluster_api import held_by
from tests.plan_addons.model.flux import custom_health
from tests.plan_addons.placement.harness import secret, upstream_text
from tests.rigs.processes import Daemon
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


def without_versions(reconciled, generation, up_to_date):
    found = conditions(ControlPlaneInitialized="True", TopologyReconciled=reconciled)
    counts = {"replicas": 3, "upToDateReplicas": up_to_date}
    return {"conditions": [entry | {"observedGeneration": generation} for entry in found], "controlPlane": counts}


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
    "1.13, not yet seen": (without_versions("True", 1, 3), True, False),
    "1.13, during the upgrade": (without_versions("False", 2, 3), True, False),
    "1.11, during the upgrade with no workers": (without_versions("True", 2, 1), True, False),
    "1.13, after the upgrade": (without_versions("True", 2, 3), True, True),
}
# The definition's version, a reported one, and whether they are the same.
VERSIONS = [
    (NEW, "v1.34.1+vmware.1", True),
    (NEW, "v1.34.1-eks-4f2a", True),
    (NEW, "1.34.1", True),
    (NEW, "v1.34.10", False),
    (NEW, "v1.34.1-rc.1", False),
    (NEW, "v1.33.4+vmware.1", False),
    ("v1.34", "v1.34.2", True),
    ("v1.3", "v1.34.2", False),
    ("v1.34.1-eks-1-34-7", "v1.34.1-eks-4f2a", True),
    ("v1.34.1+k0s.0", "v1.34.1+k0s", True),
    ("v1.34.1+rke2r2", "v1.34.1+rke2r1", False),
    ("v1.35.0-rc.2", "v1.35.0-rc.1", False),
    ("v1.35.0-rc.2", "v1.35.0-rc.2", True),
]


def stored(status, obj=None):
    obj = obj or cluster()
    return obj | {"metadata": obj["metadata"] | {"generation": 2}, "status": status}


def gate(output, name):
    return output.one("Kustomization", name)["spec"]["healthCheckExprs"][0]


def is_open(check, obj):
    """Evaluated as Flux does. A gate that is closed must fail, or it would hold a worker."""
    state = custom_health(check, obj)
    assert state != "inProgress" or not obj.get("status")
    return state == "current"


@pytest.mark.parametrize("state", STATES)
def test_the_gates_open_only_when_they_should(state):
    status, *wanted = STATES[state]
    output = planned("flux", [addon("dns", upgrade="after")])
    assert [is_open(gate(output, f"c1-gate-{name}"), stored(status)) for name in ("api", "version")] == wanted


@pytest.mark.parametrize(("wanted", "reported", "matches"), VERSIONS)
def test_a_vendors_suffix_does_not_keep_the_gate_closed(wanted, reported, matches):
    def version_gate(*definition):
        return gate(planned("flux", [addon("a", upgrade="after")], [*definition, payload("a")]), "c1-gate-version")

    assert is_open(version_gate(cluster(wanted)), stored(running(reported))) is matches
    control_plane = kubeadm_cluster(wanted)[1] | {"status": {"version": reported}}
    assert is_open(version_gate(*kubeadm_cluster(wanted)), control_plane) is matches


@pytest.mark.parametrize(("status", "wanted"), [({}, False), ({"state": "Error"}, False), ({"state": "Ready"}, True)])
def test_the_kyma_gate_waits_for_the_kubeconfig(status, wanted):
    check = gate(planned("flux", [addon("dns")], [*kyma(), payload("dns")]), "r1-gate-api")
    assert is_open(check, kyma()[1] | {"status": status}) is wanted


def test_the_states_are_ones_that_cluster_api_can_report(crd_apiserver):
    obj = cluster(name="states")
    crd_apiserver.apply(make("v1", "Namespace", "fleet"))
    crd_apiserver.apply(obj)
    for status, *_ in STATES.values():
        if status.get("controlPlane", {}).get("versions") != [] and status:
            path = f"{crd_apiserver.path(obj)}/status?dryRun=All&fieldValidation=Strict"
            crd_apiserver.request("PATCH", path, {"status": status}).expect_success("status")


def test_the_garbage_collector_leaves_a_clusters_parts_to_cluster_api_only_in_the_background(crd_apiserver, tmp_path):
    """Argo CD deletes with the policy that the Application's finalizer names."""
    server = crd_apiserver
    (finalizer,) = planned("argo", [addon("a")]).one("Application", "c1-cluster")["metadata"]["finalizers"]
    ours = "Background" if finalizer.endswith("/background") else "Foreground"
    server.apply(make("v1", "Namespace", "fleet"))
    parts = {}
    for name in ("ours", "bare"):
        obj = cluster(name=name)
        obj["metadata"]["finalizers"] = ["cluster.cluster.x-k8s.io"]
        uid = server.apply(obj)["metadata"]["uid"]
        parts[name] = make("v1", "ConfigMap", f"{name}-network", "fleet")
        owner = {
            "apiVersion": obj["apiVersion"],
            "kind": "Cluster",
            "name": name,
            "uid": uid,
            "blockOwnerDeletion": True,
        }
        parts[name]["metadata"]["ownerReferences"] = [owner]
        server.apply(parts[name])
    flags = ["--secure-port=0", "--leader-elect=false", "--controllers=garbage-collector-controller"]
    with Daemon(
        ["kube-controller-manager", f"--kubeconfig={server.kubeconfig}", *flags], log=tmp_path / "log"
    ) as manager:
        for name, policy in ("ours", ours), ("bare", "Foreground"):
            server.request("DELETE", server.path(cluster(name=name)), {"propagationPolicy": policy}).expect_success(
                name
            )
        manager.wait_until(lambda: server.get(parts["bare"]) is None)
    assert "deletionTimestamp" in server.get(cluster(name="ours"))["metadata"]
    assert "deletionTimestamp" not in server.get(parts["ours"])["metadata"]
