"""The general rules, on a made-up driver."""

import pytest
import yaml

from krm_sdk import KubeObject
from krmkit.definitions import Endpoint
from tests.plan_addons.placement.harness import KUBECONFIG, Driver, capi_cluster, make, of_kind, one, placed, workload


@pytest.fixture
def driver():
    return Driver()


def only_error(placed):
    (error,) = placed.errors
    return error


@pytest.mark.parametrize(
    ("container", "moves"),
    [
        ({"image": "mirror.example/x/cloud-controller-manager@sha256:00", "args": ["-v=2"]}, True),
        ({"image": "x", "command": ["/bin/acme-cloud-controller-manager"]}, True),
        ({"image": "x/cloud-provider-acme", "args": ["--cloud-provider", "acme"]}, True),
        ({"image": "x", "args": ["--cloud-provider=acme", "--configure-cloud-routes=false"]}, True),
        ({"image": "x/csi-external-attacher", "args": ["-v=2"]}, True),
        ({"image": "x/resizer", "args": ["-csi-address=/csi/s"]}, True),
        ({"image": "x/cluster-autoscaler", "args": ["--cloud-provider=aws"]}, False),
        ({"image": "x/local-path-provisioner", "args": ["start"]}, False),
        ({"image": "x/livenessprobe", "args": ["--csi-address=/csi/s"]}, False),
    ],
)
def test_controllers_are_known_by_their_programs(driver, container, moves):
    del driver.container["args"]
    driver.container |= container
    placed = driver.place()
    if moves:
        assert f"--kubeconfig={KUBECONFIG}" in placed.pod["containers"][0]["args"]
    else:
        assert "holds no cloud controller manager and no CSI controller" in only_error(placed)


def test_flags_are_replaced_in_every_spelling(driver):
    driver.container["command"] = ["ccm", "--kubeconfig", "/old", "--use-service-account-credentials"]
    driver.container["args"] = ["--master=https://old", "--leader-elect-resource-namespace=own"]
    (container,) = driver.place().pod["containers"]
    assert container["command"] == ["ccm", "--kubeconfig", KUBECONFIG, "--use-service-account-credentials=false"]
    assert container["args"] == [
        "--master=https://api.example.com:6443",
        "--leader-elect-resource-namespace=own",
        f"--authentication-kubeconfig={KUBECONFIG}",
        f"--authorization-kubeconfig={KUBECONFIG}",
    ]


def test_a_sidecar_keeps_its_workload_namespace_and_owns_no_capacity_by_pod(driver):
    sidecar = driver.as_csi()
    sidecar["args"] += ["--enable-capacity", "--capacity-ownerref-level=2", "--leader-election-namespace=$(NS)"]
    sidecar["env"] = [{"name": "NS", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}}]
    moved = driver.place().pod["containers"][1]
    assert moved["env"] == [{"name": "NS", "value": "kube-system"}]
    assert moved["args"][2:] == [
        "--capacity-ownerref-level=-1",
        "--leader-election-namespace=$(NS)",
        f"--kubeconfig={KUBECONFIG}",
    ]


def test_a_socket_on_the_host_becomes_an_empty_dir(driver):
    driver.as_csi()["volumeMounts"] = [{"name": "socket", "mountPath": "/csi/", "mountPropagation": "Bidirectional"}]
    driver.pod["volumes"] = [{"name": "socket", "hostPath": {"path": "/var/lib/kubelet/plugins/acme"}}]
    pod = driver.place().pod
    assert pod["volumes"][0] == {"name": "socket", "emptyDir": {}}
    assert pod["containers"][1]["volumeMounts"][0] == {"name": "socket", "mountPath": "/csi/"}


@pytest.mark.parametrize(
    ("args", "variable", "field"),
    [
        (["--cloud-config=/etc/k/cloud.conf"], "x", "args[1]"),
        (["--cloud-config=$(FILE)"], "/etc/k/cloud.conf", "args[1]"),
        ([], "/etc/k/cloud.conf", "env[1]"),
    ],
)
def test_a_file_read_from_the_node_is_refused(driver, args, variable, field):
    driver.container["args"] += [*args, "--kubeconfig=/etc/k/admin.conf"]
    driver.container["env"].append({"name": "FILE", "value": variable})
    driver.container["volumeMounts"] = [{"name": "k", "mountPath": "/etc/k"}]
    driver.pod["volumes"] = [{"name": "k", "hostPath": {"path": "/etc/kubernetes"}}]
    assert f"{field}: it names a file in the node's /etc/kubernetes" in only_error(driver.place())


def test_probes_of_the_hosts_loopback_reach_the_pod(driver):
    driver.pod["hostNetwork"] = True
    driver.container["ports"] = [{"name": "health", "containerPort": 9808, "hostPort": 9808}]
    driver.container["livenessProbe"] = {"httpGet": {"host": "localhost", "port": "health"}}
    driver.as_csi()["args"] += ["--http-endpoint=localhost:9808", "--metrics-address=localhost:9809"]
    plugin, sidecar = driver.place().pod["containers"]
    assert plugin["livenessProbe"] == {"httpGet": {"port": "health"}}
    assert plugin["ports"] == [{"name": "health", "containerPort": 9808}]
    assert sidecar["args"][1:3] == ["--http-endpoint=:9808", "--metrics-address=localhost:9809"]


def test_privilege_is_dropped_with_a_warning(driver):
    driver.container["securityContext"] = {"privileged": True, "runAsUser": 1, "capabilities": {"add": ["SYS_ADMIN"]}}
    placed = driver.place()
    assert placed.pod["containers"][0]["securityContext"] == {"runAsUser": 1, "capabilities": {}}
    assert "runs unprivileged" in placed.messages("warning")[0]


def test_two_unelected_controllers_never_run_at_once(driver):
    assert "strategy" not in one(driver.place().management, "Deployment")["spec"]
    driver.container["args"].append("--leader-elect=false")
    assert one(driver.place().management, "Deployment")["spec"]["strategy"] == {"type": "Recreate"}


TOKEN_VOLUME = {"name": "v", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.container.update(command=["/bin/sh", "-c"], args=["ccm -v=2"]), "run the program directly"),
        (lambda d: d.container.update(command=["env", "bash", "-lc"], args=["ccm"]), "run the program directly"),
        (lambda d: d.container.pop("args"), "write the command out"),
        (lambda d: d.as_csi()["args"].append("--kubelet-registration-path=/x"), "a Deployment of its own"),
        (lambda d: d.controller.update(apiVersion="batch/v1", kind="Job"), "make it a Deployment"),
        (lambda d: d.controller["metadata"].pop("namespace"), "has no namespace"),
        (lambda d: d.pod.update(volumes=[{"name": "v", "persistentVolumeClaim": {}}]), "cannot follow the controller"),
        (lambda d: d.pod.update(volumes=[TOKEN_VOLUME]), "would be the management cluster's"),
        (lambda d: d.container.update(env="TOKEN"), "containers[0].env: expected a list"),
    ],
)
def test_what_cannot_move_is_refused_by_its_own_name(driver, change, message):
    change(driver)
    error = only_error(driver.place())
    assert message in error
    assert "/acme" in error


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"endpoint": None}, "set apiEndpoint"),
        ({"cluster": make("core.gardener.cloud/v1beta1", "Shoot", "c1")}, "which a Shoot does not have"),
        ({"cluster": capi_cluster(controlPlaneRef={"kind": "AWSManagedControlPlane"})}, "cannot sign clients"),
    ],
)
def test_a_cluster_that_no_certificate_can_reach_is_refused(driver, options, message):
    assert message in only_error(driver.place(**options))


def test_an_ipv6_endpoint_is_bracketed(driver):
    config = one(driver.place(endpoint=Endpoint("fd00::1", 443)).management, "ConfigMap")["data"]["kubeconfig"]
    assert yaml.safe_load(config)["clusters"][0]["cluster"]["server"] == "https://[fd00::1]:443"


def test_names_differ_where_their_parts_would_join_alike():
    names = []
    for cluster, controller in [("a-b", "c"), ("a", "b-c"), ("x" * 62 + "1", "y" * 200), ("x" * 62 + "2", "y" * 200)]:
        driver = Driver()
        driver.controller["metadata"]["name"] = controller
        placed = driver.place(cluster=capi_cluster(cluster))
        names.append(one(placed.management, "Deployment")["metadata"]["name"])
        assert len(placed.user) <= 64
    assert len(set(names)) == 4
    assert max(map(len, names)) <= 63


def test_names_survive_an_upgrade_of_the_controller(driver):
    driver.container["image"] += ".1"
    placed = driver.place()
    assert one(placed.management, "Deployment")["metadata"]["name"] == "c1-acme-1279f7d0"
    assert placed.user == "krmkit:acme:bde79dc2"


def test_two_controllers_get_two_identities_and_one_copy_of_their_credential(driver):
    other = Driver()
    other.as_csi()
    driver.objects.append(workload("Deployment", "acme-csi", other.pod))
    other.container["image"] = "example.com/proxmox-csi-controller"
    placed = driver.place()
    assert len({obj["spec"]["commonName"] for obj in of_kind(placed.management, "Certificate")}) == 2
    assert [len(of_kind(placed.management, kind)) for kind in ("Deployment", "Issuer", "Secret")] == [2, 1, 1]


def test_comments_move_with_the_controller(driver):
    text = yaml.safe_dump(driver.controller).replace("provider=acme", "provider=acme  # why")
    driver.objects[driver.objects.index(driver.controller)] = KubeObject.parse(text)
    assert "--cloud-provider=acme  # why\n" in driver.place().objects[-1].to_yaml()


def test_arguments_and_pull_secrets_are_copied_as_written(driver):
    driver.container["args"] += ["--mode", "MODE", "--since", "SINCE"]
    driver.account["imagePullSecrets"] = [{"name": "pull", "note": "MODE"}]
    text = yaml.safe_dump_all(driver.objects).replace("MODE", "0755").replace("SINCE", "'1.10'")
    written = placed(text).objects[-1].to_yaml()
    assert all(line in written for line in ("- 0755\n", "- '1.10'\n", "note: 0755\n"))


def test_an_autoscaler_and_a_budget_by_expression_follow(driver):
    target = {"scaleTargetRef": {"kind": "Deployment", "name": "acme"}}
    driver.objects.append(make("autoscaling/v2", "HorizontalPodAutoscaler", "acme", spec=target))
    for name, operator in [("ours", "In"), ("others", "NotIn")]:
        selector = {"matchExpressions": [{"key": "app", "operator": operator, "values": ["acme"]}]}
        driver.objects.append(make("policy/v1", "PodDisruptionBudget", name, spec={"selector": selector}))
    placed = driver.place()
    name = one(placed.management, "Deployment")["metadata"]["name"]
    assert one(placed.management, "HorizontalPodAutoscaler")["spec"]["scaleTargetRef"]["name"] == name
    assert one(placed.management, "PodDisruptionBudget")["spec"]["selector"]["matchLabels"] == {
        "krmkit.dev/controller": name
    }
    assert one(placed.workload, "PodDisruptionBudget")["metadata"]["name"] == "others"


def test_a_webhook_or_a_public_service_of_the_controller_is_refused(driver):
    hooks = [{"clientConfig": {"service": {"name": "hook", "namespace": "kube-system"}}}]
    driver.objects += [
        make("v1", "Service", "hook", spec={"type": "NodePort", "selector": {"app": "acme"}}),
        make("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "acme", None, webhooks=hooks),
    ]
    public, webhook = driver.place().errors
    assert "make it a ClusterIP Service" in public
    assert "webhooks[0].clientConfig.service.name: it calls Service hook" in webhook


def test_a_cluster_with_no_namespace_is_in_default(driver):
    placed = driver.place(cluster=make("cluster.x-k8s.io/v1beta2", "Cluster", "c1", None))
    assert {obj["metadata"]["namespace"] for obj in placed.management} == {"default"}
