"""A configured control plane is one that the API server stores, and that kubeadm can start."""

import pytest
import yaml

from tests.expand_admins.harness import ISSUER, api_server_deployment, expand, kubeadm_control_plane, only
from tests.rigs.tools import run

SPEC = {"configureAPIServer": True, "providers": [{"issuerURL": ISSUER, "audiences": ["k8s"], "usernamePrefix": "s:"}]}


def test_the_control_planes_pass_strict_validation(crd_apiserver):
    for plane in (kubeadm_control_plane("v1beta1"), kubeadm_control_plane("v1beta2"), api_server_deployment()):
        outcome = expand(SPEC, plane)
        assert ISSUER in outcome.text
        crd_apiserver.validate(outcome.objects)


@pytest.mark.parametrize(("api", "kubeadm_api"), [("v1beta1", "v1beta3"), ("v1beta2", "v1beta4")])
def test_kubeadm_makes_a_static_pod_that_reads_the_file(api, kubeadm_api, tmp_path):
    kubeadm = expand(SPEC, kubeadm_control_plane(api)).objects[0]["spec"]["kubeadmConfigSpec"]
    # With the version, the address and the runtime given, kubeadm looks nothing up.
    cluster = {"kind": "ClusterConfiguration", "kubernetesVersion": "v1.34.3", "certificatesDir": str(tmp_path / "pki")}
    node = {
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": "192.0.2.1"},
        "nodeRegistration": {"name": "node", "criSocket": f"unix://{tmp_path}/no-runtime.sock"},
    }
    documents = [node, cluster | kubeadm["clusterConfiguration"]]
    config = tmp_path / "kubeadm.yaml"
    config.write_text(yaml.safe_dump_all({"apiVersion": f"kubeadm.k8s.io/{kubeadm_api}"} | part for part in documents))
    phase = ["init", "phase", "control-plane", "apiserver", "--dry-run", "--config", config]
    done = run("kubeadm", *phase, env={"KUBEADM_INIT_DRYRUN_DIR": tmp_path})
    assert "unknown field" not in done.stderr

    pod = yaml.safe_load(only(list(tmp_path.rglob("kube-apiserver.yaml"))).read_text())["spec"]
    container = only(pod["containers"])
    flag = only([word for word in container["command"] if word.startswith("--authentication-config=")])
    folder, _, name = flag.partition("=")[2].rpartition("/")
    mount = only([mount for mount in container["volumeMounts"] if mount["mountPath"] == folder])
    host = only([volume["hostPath"]["path"] for volume in pod["volumes"] if volume["name"] == mount["name"]])
    assert only(kubeadm["files"])["path"] == f"{host}/{name}"
