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


def static_pod(kubeadm, kubeadm_api, tmp_path):
    # With the version, the address and the runtime given, kubeadm looks nothing up.
    cluster = {"kind": "ClusterConfiguration", "kubernetesVersion": "v1.34.3", "certificatesDir": str(tmp_path / "pki")}
    node = {
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": "192.0.2.1"},
        "nodeRegistration": {"name": "node", "criSocket": f"unix://{tmp_path}/no-runtime.sock"},
    }
    documents = [node | kubeadm.get("initConfiguration", {}), cluster | kubeadm["clusterConfiguration"]]
    config = tmp_path / "kubeadm.yaml"
    config.write_text(yaml.safe_dump_all({"apiVersion": f"kubeadm.k8s.io/{kubeadm_api}"} | part for part in documents))
    phase = ["init", "phase", "control-plane", "apiserver", "--dry-run", "--config", config]
    done = run("kubeadm", *phase, env={"KUBEADM_INIT_DRYRUN_DIR": tmp_path})
    assert "unknown field" not in done.stderr

    return yaml.safe_load(only(list(tmp_path.rglob("kube-apiserver.yaml"))).read_text())["spec"]


@pytest.mark.parametrize(("api", "kubeadm_api"), [("v1beta1", "v1beta3"), ("v1beta2", "v1beta4")])
def test_kubeadm_makes_a_static_pod_that_reads_the_file(api, kubeadm_api, tmp_path):
    kubeadm = expand(SPEC, kubeadm_control_plane(api)).objects[0]["spec"]["kubeadmConfigSpec"]
    pod = static_pod(kubeadm, kubeadm_api, tmp_path)
    container = only(pod["containers"])
    flag = only([word for word in container["command"] if word.startswith("--authentication-config=")])
    folder, _, name = flag.partition("=")[2].rpartition("/")
    mount = only([mount for mount in container["volumeMounts"] if mount["mountPath"] == folder])
    host = only([volume["hostPath"]["path"] for volume in pod["volumes"] if volume["name"] == mount["name"]])
    assert only(kubeadm["files"])["path"] == f"{host}/{name}"


@pytest.mark.parametrize(
    ("name", "patch", "undoes"),
    [
        ("kube-apiserver0.yaml", "spec: {containers: [{name: kube-apiserver, command: [kube-apiserver]}]}", True),
        ("kube-apiserver+merge.yaml", "spec: {volumes: [{name: a, emptyDir: {}}]}", True),
        ("kube-apiserver+json.yaml", "[{op: replace, path: /spec/containers/0/volumeMounts, value: []}]", True),
        ("kube-apiserver+json.yaml", "[{op: add, path: /spec/containers/0/command/-, value: --oidc-ca-file=a}]", True),
        ("kube-apiserver+json.yaml", "[{op: add, path: /spec/containers/0/command/-, value: --v=2}]", False),
        ("kube-apiserver0.yaml", "spec: {volumes: [{name: a, emptyDir: {}}]}", False),
        ("kube-apiserver0.yaml", "spec: {volumes: [{$patch: replace}, {name: a, emptyDir: {}}]}", True),
        ("kube-apiserver0.yaml", "# Not the command.\nspec: {containers: [{name: s, image: s, command: [s]}]}", False),
        ("kube-apiserver+merge.yaml", "metadata: {labels: {a: b}}", False),
        ("etcd+merge.yaml", "spec: {volumes: []}", False),
    ],
)
def test_a_patch_of_the_static_pod_gets_a_warning_if_it_undoes_the_wiring(name, patch, undoes, tmp_path):
    file = tmp_path / "patches" / name
    file.parent.mkdir()
    file.write_text(patch)
    init = {"patches": {"directory": str(file.parent)}}
    outcome = expand(SPEC, kubeadm_control_plane(initConfiguration=init, files=[{"path": str(file), "content": patch}]))
    assert ["files[0]: this patch may take" in warning for warning in outcome.warnings] == [True] * undoes

    pod = yaml.safe_dump(static_pod(outcome.objects[0]["spec"]["kubeadmConfigSpec"], "v1beta4", tmp_path))
    is_wired = "--authentication-config=" in pod and pod.count("name: krmkit-authentication") == 2
    assert (is_wired and "--oidc-" not in pod) != undoes


@pytest.mark.parametrize("given", [{"contentFrom": {"secret": {"name": "a", "key": "b"}}}, {"content": "a: {{ b }}"}])
def test_a_patch_that_cannot_be_read_gets_a_warning(given):
    file = {"path": "/patches/kube-apiserver.yaml", **given}
    plane = kubeadm_control_plane(joinConfiguration={"patches": {"directory": "/patches/"}}, files=[file])
    assert "was not read; give it as plain content" in only(expand(SPEC, plane).warnings)
