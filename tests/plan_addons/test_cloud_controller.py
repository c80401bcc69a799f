"""A cloud controller that could not start on a new cluster."""

import pytest

from tests.plan_addons.harness import addon, cluster, config, kubeadm_cluster, make, planned, render, write

TAINT, CONTROL_PLANE = "node.cluster.x-k8s.io/uninitialized", "node-role.kubernetes.io/control-plane"
CAPI = "cluster.x-k8s.io/v1beta2"
HOSTED = [make(CAPI, "Cluster", "c1", "fleet", spec={"controlPlaneRef": {"kind": "KamajiControlPlane", "name": "c1"}})]
TEMPLATE = {"controlPlane": {"templateRef": {"kind": "KamajiControlPlaneTemplate", "name": "t"}}}
HOSTED_CLASS = [cluster(), make(CAPI, "ClusterClass", "standard", "fleet", spec=TEMPLATE)]


def controller(*taints, **reference):
    container = {"name": "c", "image": "acme-cloud-controller-manager"}
    container["envFrom"] = [{"secretRef": {"name": "cloud", **reference}}]
    pod = {"containers": [container], "tolerations": [{"key": key, "operator": "Exists"} for key in taints]}
    return make(
        "apps/v1", "Deployment", "ccm", "kube-system", labels={"addon": "ccm"}, spec={"template": {"spec": pod}}
    )


@pytest.mark.parametrize(
    ("definition", "taints", "waits"),
    [
        (HOSTED, [CONTROL_PLANE], True),
        (HOSTED, [TAINT], False),
        (HOSTED_CLASS, [CONTROL_PLANE], True),
        (kubeadm_cluster(), [], True),
        (kubeadm_cluster(), [CONTROL_PLANE], False),
        ([cluster()], [], False),
    ],
)
def test_one_that_can_run_only_on_workers_must_tolerate_cluster_apis_taint(definition, taints, waits):
    output = planned("flux", [addon("ccm")], [*definition, controller(*taints)])
    assert (output.errors, f"tolerate {TAINT}" in output.messages("warning")) == ("", waits)


def of_b(kind, api_version="v1", name="cloud", namespace="kube-system", **fields):
    return make(api_version, kind, name, namespace, labels={"addon": "ccm", "krmkit.dev/cluster": "b"}, **fields)


@pytest.mark.parametrize(
    ("objects", "settings", "is_missing"),
    [
        ([controller()], {}, True),
        ([controller(), of_b("Secret", namespace="other")], {}, True),
        ([controller(), of_b("Secret")], {}, False),
        (
            [controller(), of_b("ExternalSecret", "external-secrets.io/v1", "x", spec={"target": {"name": "cloud"}})],
            {},
            False,
        ),
        ([controller(optional=True)], {}, False),
        ([controller()], {"existingSecrets": ["cloud"]}, False),
    ],
)
def test_each_cluster_of_a_fleet_needs_its_secret(tmp_path, objects, settings, is_missing):
    of_a = make("v1", "Secret", "cloud", "kube-system", labels={"addon": "ccm", "krmkit.dev/cluster": "a"})
    plan = config("flux", [addon("ccm", **settings)], source={"name": "f", "path": "out/{cluster}"})
    write(tmp_path, {"in/all.yaml": [cluster(name="a"), cluster(name="b"), of_a, *objects], "in/krmkit.yaml": [plan]})
    done = render(tmp_path, "--each-cluster", "--strict", check=False)
    lacking = [line[0] for line in done.stderr.splitlines() if "gives this cluster the Secret cloud" in line]
    assert (done.returncode, lacking) == ((1, ["b"]) if is_missing else (0, []))


def test_a_provider_may_copy_its_own_credential(tmp_path):
    definition = make(
        CAPI, "Cluster", "a", "fleet", spec={"infrastructureRef": {"kind": "HetznerCluster", "name": "a"}}
    )
    spec = {"hetznerSecretRef": {"name": "cloud"}}
    provider = make("infrastructure.cluster.x-k8s.io/v1beta1", "HetznerCluster", "a", "fleet", spec=spec)
    write(
        tmp_path,
        {"in/all.yaml": [definition, provider, controller()], "in/krmkit.yaml": [config("flux", [addon("ccm")])]},
    )
    assert "gives this cluster" not in render(tmp_path, "--each-cluster").stderr
