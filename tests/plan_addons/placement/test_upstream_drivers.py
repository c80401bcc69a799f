"""The unmodified manifests of four cloud controller managers and a CSI driver."""

import json

import pytest

from tests.plan_addons.placement.harness import (
    DRIVERS,
    KUBECONFIG,
    TOKEN,
    capi_cluster,
    of_kind,
    one,
    place_upstream,
    upstream_text,
)
from tests.rigs.apiserver import load_objects


@pytest.mark.parametrize("driver", DRIVERS)
def test_the_controller_and_its_credential_move_together(driver):
    placed = place_upstream(driver)
    assert not placed.errors
    assert {obj["metadata"]["namespace"] for obj in placed.management} == {"fleet"}
    assert f'"{one(placed.management, "Secret")["metadata"]["name"]}"' in json.dumps(placed.pod)
    assert not of_kind(placed.workload, "Secret") + of_kind(placed.workload, "Deployment")
    assert not any(text in json.dumps(placed.workload) for text in (TOKEN, "aadClientSecret"))
    assert [item.name for item in placed.consumed] == ([] if driver == "azure" else [DRIVERS[driver][1]])


@pytest.mark.parametrize("driver", DRIVERS)
def test_the_pod_has_no_hold_on_the_management_cluster(driver):
    pod = place_upstream(driver).pod
    assert set(pod) <= {"containers", "volumes", "securityContext", "dnsPolicy", "automountServiceAccountToken"}
    assert pod["automountServiceAccountToken"] is False
    assert not any("hostPath" in volume for volume in pod["volumes"])
    assert "c1-ca" not in json.dumps(pod)


@pytest.mark.parametrize("driver", [name for name in DRIVERS if name != "ebs"])
def test_a_cloud_controller_gets_each_flag_once(driver):
    (container,) = place_upstream(driver).pod["containers"]
    names = ("kubeconfig", "use-service-account", "leader-elect-resource")
    assert sorted(word for word in container["args"] if any(name in word for name in names)) == [
        f"--authentication-kubeconfig={KUBECONFIG}",
        f"--authorization-kubeconfig={KUBECONFIG}",
        f"--kubeconfig={KUBECONFIG}",
        "--leader-elect-resource-namespace=kube-system",
        "--use-service-account-credentials=false",
    ]


def test_only_csi_sidecars_get_the_kubeconfig():
    containers = place_upstream("ebs").pod["containers"]
    flags = {f"--kubeconfig={KUBECONFIG}", "--leader-election-namespace=kube-system"}
    sidecars = ["csi-provisioner", "csi-attacher", "csi-snapshotter", "csi-resizer"]
    assert [entry["name"] for entry in containers if flags <= set(entry["args"])] == sidecars
    assert [entry["name"] for entry in containers if "krmkit" in json.dumps(entry)] == sidecars


@pytest.mark.parametrize(
    ("driver", "names"),
    [("azure", ["cloud-node-manager", "cloud-node-manager-windows"]), ("ebs", ["ebs-csi-node", "ebs.csi.aws.com"])],
)
def test_the_node_side_stays_as_it_was(driver, names):
    staying = place_upstream(driver).workload
    node_side = [obj for obj in load_objects(upstream_text(driver)) if "node" in obj["metadata"]["name"]]
    assert all(obj in staying for obj in node_side)
    assert set(names) <= {obj["metadata"]["name"] for obj in staying}


def test_the_disruption_budget_follows_and_selects_only_this_clusters_pods():
    placed = place_upstream("ebs")
    budget, deployment = (one(placed.management, kind) for kind in ("PodDisruptionBudget", "Deployment"))
    assert budget["spec"]["selector"] == deployment["spec"]["selector"]
    assert not of_kind(placed.workload, "PodDisruptionBudget")


def test_clusters_in_one_namespace_share_no_name_and_no_pod():
    first, second = (place_upstream("ebs", cluster=capi_cluster(name)).management for name in ("c1", "c2"))
    assert not {obj["metadata"]["name"] for obj in first} & {obj["metadata"]["name"] for obj in second}
    selector = one(first, "Deployment")["spec"]["selector"]["matchLabels"]
    assert not selector.items() <= one(second, "Deployment")["spec"]["template"]["metadata"]["labels"].items()


@pytest.mark.parametrize(
    ("driver", "variable", "advice"),
    [
        ("aws", "AWS_EC2_METADATA_DISABLED", "--cloud-config"),
        ("ebs", "AWS_EC2_METADATA_DISABLED", "AWS_REGION"),
        ("hcloud-networks", "HCLOUD_NETWORK_DISABLE_ATTACHED_CHECK", None),
    ],
)
def test_a_program_does_not_take_the_management_node_for_its_own(driver, variable, advice):
    placed = place_upstream(driver)
    assert {"name": variable, "value": "true"} in placed.pod["containers"][0]["env"]
    assert [advice in warning for warning in placed.messages("warning")] == ([True] if advice else [])
