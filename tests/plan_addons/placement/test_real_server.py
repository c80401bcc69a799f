"""What placement generates, before a real kube-apiserver. The tests stand in for cert-manager and the kubelet."""

import json
from contextlib import contextmanager

import pytest

from krmkit.definitions import Endpoint
from tests.plan_addons.placement.advised import UPSTREAM, place_driver
from tests.plan_addons.placement.harness import DRIVERS, KUBECONFIG, Driver, make, of_kind, one, place_upstream, secret
from tests.rigs import pki
from tests.rigs.apiserver import ApiServer
from tests.rigs.tools import run

CLUSTER_CA = pki.make_ca("kubernetes")
RBAC_KINDS = ("ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding")
BYSTANDER = secret("bystander")
DISK = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "csi": {"driver": "d", "volumeHandle": "v"}}


@pytest.fixture(scope="module")
def workload_cluster():
    """A server of its own, since it trusts another client CA and gets real grants."""
    with ApiServer(client_ca=CLUSTER_CA.cert_pem) as server:
        server.apply(BYSTANDER)
        server.apply(make("v1", "ServiceAccount", "bystander"))
        yield server


def issue(placed):
    """Follow the Certificate to its Issuer and CA, and sign what it describes."""
    spec, issuer = one(placed.management, "Certificate")["spec"], one(placed.management, "Issuer")
    assert spec["issuerRef"] == {"group": "cert-manager.io", "kind": "Issuer", "name": issuer["metadata"]["name"]}
    assert (spec["privateKey"]["algorithm"], spec["privateKey"]["size"]) == ("ECDSA", 256)
    return pki.make_leaf(
        spec["commonName"],
        issuer={"c1-ca": CLUSTER_CA}[issuer["spec"]["ca"]["secretName"]],
        groups=spec.get("subject", {}).get("organizations", []),
        usages=[{"client auth": pki.CLIENT}[usage] for usage in spec["usages"] if usage != "digital signature"],
    )


@contextmanager
def acting_as(server, placed):
    """A function that makes a request with the controller's certificate, and returns the status."""
    assert not placed.errors
    grants = [obj for obj in placed.workload if obj["kind"] in RBAC_KINDS]
    for obj in grants:
        server.apply(obj)
    server.sync_rbac()
    certificate = issue(placed)
    yield lambda method, path, body=None: server.request(method, path, body, client_cert=certificate).status
    for obj in grants:
        server.delete(obj)


def assert_confined(request):
    namespace = "/api/v1/namespaces/kube-system"
    pod = make("v1", "Pod", "p", spec={"containers": [{"name": "c", "image": "example.com/c"}]})
    token_secret = make("v1", "Secret", "t", type="kubernetes.io/service-account-token")
    assert request("GET", f"{namespace}/secrets/bystander") == 403
    assert request("GET", f"{namespace}/secrets") == 403
    assert request("GET", "/api/v1/secrets") == 403
    assert request("POST", f"{namespace}/secrets?dryRun=All", token_secret) == 403
    assert request("POST", f"{namespace}/serviceaccounts/bystander/token", {"spec": {}}) == 403
    assert request("POST", f"{namespace}/pods?dryRun=All", pod) == 403


def assert_holds_a_lease(request, name, namespace="kube-system"):
    leases = f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"
    assert (
        request("POST", leases, make("coordination.k8s.io/v1", "Lease", name, namespace, spec={"holderIdentity": "a"}))
        == 201
    )
    assert request("GET", f"{leases}/{name}") == 200


@pytest.mark.parametrize("driver", DRIVERS)
def test_both_sides_pass_strict_validation(crd_apiserver, driver):
    placed = place_upstream(driver)
    assert not placed.errors
    assert {"Secret", "Issuer", "Certificate", "ConfigMap", "Deployment"} <= {obj["kind"] for obj in placed.management}
    crd_apiserver.validate([*placed.management, *placed.workload])


@pytest.mark.parametrize("driver", UPSTREAM)
def test_both_sides_of_a_driver_edited_as_advised_pass_strict_validation(crd_apiserver, driver):
    placed = place_driver(driver, advised=True)
    assert not placed.errors
    # The server has no CRD for the snapshot class.
    crd_apiserver.validate([obj for obj in placed.management + placed.workload if obj["kind"] != "VolumeSnapshotClass"])


@pytest.mark.parametrize(
    ("driver", "namespace", "reads"),
    [
        ("proxmox-csi", "csi-proxmox", "/api/v1/nodes"),
        ("gcp-pd", "gce-pd-csi-driver", "/api/v1/nodes"),
        ("vsphere-csi", "vmware-system-csi", "/api/v1/namespaces/vmware-system-csi/configmaps"),
    ],
)
def test_a_driver_that_calls_the_api_holds_a_lease_in_its_own_namespace(workload_cluster, driver, namespace, reads):
    workload_cluster.apply(make("v1", "Namespace", namespace, None))
    with acting_as(workload_cluster, place_driver(driver, advised=True)) as request:
        assert_holds_a_lease(request, driver, namespace)
        assert request("GET", reads) == 200
        assert_confined(request)


def test_a_converted_statefulset_and_its_service_pass_strict_validation(crd_apiserver):
    driver = Driver()
    driver.as_csi()
    driver.controller["kind"] = "StatefulSet"
    driver.controller["spec"] |= {"serviceName": "acme", "podManagementPolicy": "Parallel", "replicas": 2}
    driver.objects.append(make("v1", "Service", "acme", spec={"selector": {"app": "acme"}, "ports": [{"port": 80}]}))
    cluster = make("cluster.x-k8s.io/v1beta2", "Cluster", "1.example." + "x" * 53, "fleet")
    placed = driver.place(cluster=cluster)
    assert one(placed.management, "Deployment")["spec"]["replicas"] == 2
    assert of_kind(placed.management, "Service")
    crd_apiserver.validate([*placed.management, *placed.workload])


@pytest.mark.parametrize("driver", [name for name in DRIVERS if name != "ebs"])
def test_a_cloud_controllers_certificate_does_its_work_and_reads_no_secret(workload_cluster, driver):
    workload_cluster.apply(make("v1", "Node", driver, None))
    workload_cluster.apply(make("v1", "Service", driver, spec={"type": "LoadBalancer", "ports": [{"port": 80}]}))
    node, system = f"/api/v1/nodes/{driver}", "/api/v1/namespaces/kube-system"
    with acting_as(workload_cluster, place_upstream(driver)) as request:
        assert request("GET", f"{system}/configmaps/extension-apiserver-authentication") == 200
        assert_holds_a_lease(request, driver)
        assert request("GET", "/api/v1/nodes") == 200
        assert request("PATCH", node, {"spec": {"providerID": "cloud://1", "taints": None}}) == 200
        addresses = [{"type": "InternalIP", "address": "192.0.2.1"}]
        assert request("PATCH", f"{node}/status", {"status": {"addresses": addresses}}) == 200
        assert request("GET", "/api/v1/services") == 200
        balancer = {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.2"}]}}}
        assert request("PATCH", f"{system}/services/{driver}/status", balancer) == 200
        event = make("v1", "Event", driver, involvedObject={"namespace": "kube-system"})
        assert request("POST", f"{system}/events", event) == 201
        assert request("DELETE", node) == 200
        assert_confined(request)


def test_the_ebs_certificate_does_its_work_and_reads_no_secret(workload_cluster):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    attachment = {"attacher": "d", "nodeName": "n", "source": {"persistentVolumeName": "disk"}}
    workload_cluster.apply(make("v1", "PersistentVolumeClaim", "data", "default", spec=claim))
    workload_cluster.apply(make("storage.k8s.io/v1", "VolumeAttachment", "disk", None, spec=attachment))
    with acting_as(workload_cluster, place_upstream("ebs")) as request:
        assert_holds_a_lease(request, "ebs")
        assert request("GET", "/api/v1/persistentvolumeclaims") == 200
        assert request("GET", "/apis/storage.k8s.io/v1/storageclasses") == 200
        assert (
            request("POST", "/api/v1/persistentvolumes", make("v1", "PersistentVolume", "disk", None, spec=DISK)) == 201
        )
        attached = {"status": {"attached": True}}
        assert request("PATCH", "/apis/storage.k8s.io/v1/volumeattachments/disk/status", attached) == 200
        resized = {"status": {"capacity": {"storage": "2Gi"}}}
        assert request("PATCH", "/api/v1/namespaces/default/persistentvolumeclaims/data/status", resized) == 200
        assert request("DELETE", "/api/v1/persistentvolumes/disk") == 200
        assert request("GET", "/apis/coordination.k8s.io/v1/namespaces/default/leases") == 403
        assert_confined(request)


def test_a_generous_role_is_confined_but_keeps_the_secret_that_it_names(workload_cluster):
    driver = Driver()
    everything = ["secrets", "pods", "serviceaccounts", "serviceaccounts/token"]
    driver.rules.append({"apiGroups": [""], "resources": everything, "verbs": ["*"]})
    driver.rules.append({"apiGroups": [""], "resources": ["secrets"], "resourceNames": ["own"], "verbs": ["get"]})
    workload_cluster.apply(secret("own"))
    with acting_as(workload_cluster, driver.place()) as request:
        assert request("GET", "/api/v1/namespaces/kube-system/secrets/own") == 200
        assert request("GET", "/api/v1/pods") == 200
        assert_confined(request)


def test_a_workload_secret_stays_readable_by_name_alone(workload_cluster):
    driver = Driver()
    driver.rules.append({"apiGroups": [""], "resources": ["secrets"], "verbs": ["*"]})
    workload_cluster.apply(secret("kept"))
    with acting_as(workload_cluster, driver.place(workloadSecrets=["kept"])) as request:
        assert request("GET", "/api/v1/namespaces/kube-system/secrets/kept") == 200
        assert_confined(request)


def test_kubectl_signs_in_with_the_files_that_the_pod_mounts(workload_cluster, tmp_path):
    placed = Driver().place(endpoint=Endpoint("127.0.0.1", workload_cluster.port))
    identity, config_map = issue(placed), one(placed.management, "ConfigMap")
    # The rig serves with a second CA, where a kubeadm cluster has one for both.
    issued = {"tls.crt": identity.cert_pem, "tls.key": identity.key_pem, "ca.crt": workload_cluster.ca.cert_pem}
    stored = {
        ("secret", one(placed.management, "Certificate")["spec"]["secretName"]): issued,
        ("configMap", config_map["metadata"]["name"]): config_map["data"],
    }
    (container,), (volume,) = placed.pod["containers"], placed.pod["volumes"]
    (folder,) = [mount["mountPath"] for mount in container["volumeMounts"] if mount["name"] == volume["name"]]
    for source in volume["projected"]["sources"]:
        ((kind, reference),) = source.items()
        for name, text in stored[kind, reference["name"]].items():
            (tmp_path / name).write_text(text.replace(folder, str(tmp_path)))
    assert f"--kubeconfig={KUBECONFIG}" in container["args"]
    options = [f"--kubeconfig={KUBECONFIG.replace(folder, str(tmp_path))}", f"--cache-dir={tmp_path / 'cache'}"]
    user = json.loads(run("kubectl", *options, "auth", "whoami", "-o", "json").stdout)["status"]["userInfo"]
    assert (user["username"], user["groups"]) == (placed.user, ["system:authenticated"])
