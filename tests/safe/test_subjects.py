"""A subject is the name that the API server of k3s, RKE2 or Talos will see, or the render fails."""

import json

import pytest
import yaml

from tests.rigs.apiserver import load_objects
from tests.rigs.tools import run

ISSUER = "https://login.example.com"
FLAGS = {
    "oidc-issuer-url": ISSUER,
    "oidc-username-claim": "email",
    "oidc-username-prefix": "oidc:",
    "oidc-groups-claim": "groups",
    "oidc-groups-prefix": "team:",
}
WORDS = [f"{name}={value}" for name, value in FLAGS.items()]
CLAIMS = {"username": {"claim": "email", "prefix": "oidc:"}, "groups": {"claim": "groups", "prefix": "team:"}}
JWT = {"jwt": [{"issuer": {"url": ISSUER, "audiences": ["kubernetes"]}, "claimMappings": CLAIMS}]}
STRUCTURED = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AuthenticationConfiguration", **JWT}
DOCUMENT = {"apiVersion": "v1alpha1", "kind": "KubeAuthenticationConfig", "configuration": JWT}
MOUNTED = {
    "extraArgs": {"authentication-config": "/in/auth.yaml"},
    "extraVolumes": [{"hostPath": "/var/auth", "mountPath": "/in"}],
}
FILE = {"path": "/var/auth/auth.yaml", "op": "create", "content": yaml.safe_dump(STRUCTURED)}
PREFIX_PATH = "/cluster/apiServer/extraArgs/oidc-username-prefix"
NAMES = ["oidc:ana@example.com", "team:ops"]


def k3s(*words):
    return {"cluster-cidr": "10.42.0.0/16", "kube-apiserver-arg": list(words)}


def machine(server, name="home", **more):
    cluster = {"clusterName": name, "controlPlane": {"endpoint": "https://10.0.0.1:6443"}, "apiServer": server}
    return {"version": "v1alpha1", "machine": {"type": "controlplane", **more}, "cluster": cluster}


def patch(flags):
    return yaml.safe_dump({"cluster": {"apiServer": {"extraArgs": flags}}})


def talconfig(*patches, node=None, **more):
    nodes = [{"hostname": "a", "controlPlane": True, **(node or {})}, {"hostname": "b", "patches": ["@absent.yaml"]}]
    return {"clusterName": "home", "talosVersion": "v1.11.0", "nodes": nodes, "patches": list(patches), **more}


def render(folder, files, *, provider=None, cluster=None):
    """Render with the files that are in no subfolder, and return the finished process and the subjects."""
    provider = {"issuerURL": ISSUER, "administrators": ["ana@example.com", {"group": "ops"}], **(provider or {})}
    spec = {"providers": [provider]} | ({"cluster": cluster} if cluster else {})
    files = {**files, "step.yaml": {"apiVersion": "krmkit.dev/v1", "kind": "ExpandAdmins", "spec": spec}}
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        documents = content if isinstance(content, tuple) else [content]
        (folder / name).write_text(content if isinstance(content, str) else yaml.safe_dump_all(documents))
    done = run("krmkit", "render", *(f"-c{name}" for name in files if "/" not in name), cwd=folder, check=False)
    return done, sorted(subject["name"] for item in load_objects(done.stdout) for subject in item.get("subjects", ()))


READ = {
    "k3s": {"config.yaml": k3s("oidc-username-prefix=old:", *WORDS, "oidc-username-prefix-=first:")},
    "k3s with dashes": {"config.yaml": k3s(*(f"--{word}" for word in WORDS))},
    "k3s drop-ins": {
        "config.yaml": k3s("authentication-config=/gone.yaml"),
        "config.yaml.d/10.yaml": {"kube-apiserver-arg": [*WORDS, "oidc-username-prefix=old:"]},
        "config.yaml.d/20.yml": {"kube-apiserver-arg+": "oidc-username-prefix=oidc:"},
        "config.yaml.d/30.bak": {"kube-apiserver-arg": []},
    },
    "k3s structured": {"config.yaml": k3s("authentication-config=/etc/auth.yaml"), "auth.yaml": STRUCTURED},
    "machine": {"config.yaml": machine({"extraArgs": FLAGS | {"oidc-username-prefix": ["old:", "oidc:"]}})},
    "machine with a mounted file": {"config.yaml": machine(MOUNTED, files=[FILE])},
    "machine in several documents": {"config.yaml": (machine({}), DOCUMENT)},
    "talhelper's order": {
        "config.yaml": talconfig(
            patch({"oidc-username-prefix": "oidc:"}),
            node={"patches": [patch({"oidc-username-prefix": "node:", "oidc-groups-prefix": "team:"})]},
            controlPlane={"patches": ["@./patches/oidc.yaml"]},
        ),
        "patches/oidc.yaml": patch(FLAGS | {"oidc-groups-prefix": "group:"}),
    },
    "talhelper's JSON patch": {
        "config.yaml": talconfig(
            json.dumps([{"op": "add", "path": "/cluster/apiServer", "value": {"extraArgs": FLAGS}}]),
            json.dumps([{"op": "remove", "path": PREFIX_PATH}, {"op": "add", "path": PREFIX_PATH, "value": "oidc:"}]),
            "machine:\n{{ if .X }}\n  install: {}\n{{ end }}",
        )
    },
    "talhelper's document": {"config.yaml": talconfig("@patches/auth.yaml"), "patches/auth.yaml": DOCUMENT},
    "talhelper's machineFiles": {
        "config.yaml": talconfig(
            yaml.safe_dump({"cluster": {"apiServer": MOUNTED}}),
            controlPlane={"machineFiles": [FILE | {"content": "@./files/auth.yaml"}]},
        ),
        "files/auth.yaml": STRUCTURED,
    },
}
UNREAD = {
    "k3s structured": {"config.yaml": k3s("authentication-config=/etc/auth.yaml")},
    "k3s with flags on its command line": {"config.yaml": k3s()},
    "machine with an unlisted patch": {"config.yaml": machine(None), "patches/oidc.yaml": patch(FLAGS)},
    "talhelper with no flags": {"config.yaml": talconfig()},
    "k3s with no quotes": {"config.yaml": k3s(*WORDS[:2], {"oidc-username-prefix=oidc": None})},
    "k3s template": {"config.yaml": k3s(*WORDS, "oidc-username-prefix={{ prefix }}")},
    "k3s encrypted": {"config.yaml": k3s("ENC[AES256_GCM,data:AAAA,iv:AA==,tag:AA==,type:str]")},
    "k3s broken drop-in": {"config.yaml": k3s(*WORDS), "config.yaml.d/a.yaml": "kube-apiserver-arg: [\n"},
    "machine with no file": {"config.yaml": machine(MOUNTED)},
    "talhelper's absent patch": {"config.yaml": talconfig(patch(FLAGS), "@absent.yaml")},
    "talhelper's outside patch": {"config.yaml": talconfig(patch(FLAGS), "@../outside.yaml")},
    "talhelper's variable": {"config.yaml": talconfig(patch(FLAGS | {"oidc-issuer-url": "https://id.${DOMAIN}"}))},
    "talhelper's template": {"config.yaml": talconfig("{{ if .X }}\n" + patch(FLAGS) + "{{ end }}")},
    "another control plane": {
        "config.yaml": {
            "apiVersion": "controlplane.cluster.x-k8s.io/v1beta1",
            "kind": "ExampleControlPlane",
            "metadata": {"name": "home"},
            "spec": {"serverConfig": {"kubeAPIServer": {"extraArgs": WORDS}}},
        }
    },
    "kubeadm structured": {
        "config.yaml": {"apiVersion": "kubeadm.k8s.io/v1beta3", "kind": "ClusterConfiguration", "apiServer": MOUNTED}
    },
}


@pytest.mark.parametrize("name", READ)
def test_the_prefixes_come_from_the_servers_config(tmp_path, name):
    done, subjects = render(tmp_path, READ[name])
    assert (subjects, done.stderr) == (NAMES, "")


@pytest.mark.parametrize("name", UNREAD)
def test_settings_that_cannot_be_read_fail_until_the_step_states_the_prefixes(tmp_path, name):
    done, subjects = render(tmp_path, UNREAD[name])
    assert (done.returncode, subjects) == (1, [])
    assert "config.yaml" in done.stderr
    assert "usernamePrefix" in done.stderr
    assert render(tmp_path, UNREAD[name], provider={"usernamePrefix": "oidc:", "groupsPrefix": "team:"})[1] == NAMES


def test_a_stated_dash_means_no_prefix_where_the_flags_are_unread(tmp_path):
    stated = {"usernamePrefix": "-", "groupsPrefix": ""}
    assert render(tmp_path, UNREAD["talhelper's absent patch"], provider=stated)[1] == ["ana@example.com", "ops"]


def test_a_deleted_flag_has_its_default(tmp_path):
    config = talconfig(patch(FLAGS), patch({"oidc-username-prefix": {"$patch": "delete"}}))
    assert render(tmp_path, {"config.yaml": config})[1] == ["ana@example.com", "team:ops"]


def test_nodes_that_disagree_fail(tmp_path):
    config = talconfig(controlPlane={"patches": [patch(FLAGS)]})
    config["nodes"].append({"hostname": "c", "controlPlane": True, "patches": [patch({"oidc-username-prefix": "c:"})]})
    done, _ = render(tmp_path, {"config.yaml": config})
    assert (done.returncode, "their names differ" in done.stderr) == (1, True)


def test_a_config_that_lacks_the_issuer_warns(tmp_path):
    done, _ = render(tmp_path, {"config.yaml": k3s()}, provider={"usernamePrefix": "oidc:", "groupsPrefix": "team:"})
    assert f"does not trust {ISSUER}" in done.stderr


def test_another_clusters_documents_are_not_read(tmp_path):
    other = json.loads(json.dumps(DOCUMENT).replace("oidc:", "other:"))
    files = {"home.yaml": (machine({}), DOCUMENT), "away.yaml": (machine({}, "away"), other)}
    assert render(tmp_path, files, cluster="home")[1] == NAMES


@pytest.mark.parametrize(("prefix", "subjects"), [("oidc:", NAMES), ("new:", [])])
def test_a_patch_beside_a_machine_config_must_agree_with_it(tmp_path, prefix, subjects):
    files = {"config.yaml": machine({"extraArgs": FLAGS}), "patches/a.yaml": patch({"oidc-username-prefix": prefix})}
    done, found = render(tmp_path, files)
    assert (found, "patches/a.yaml" in done.stderr) == (subjects, not subjects)


@pytest.mark.parametrize("config", [k3s(*WORDS), talconfig(patch(FLAGS), nodes=[])])
def test_the_prefixes_come_from_another_steps_cluster_file(tmp_path, config):
    inject = {"apiVersion": "krmkit.dev/v1", "kind": "InjectCIDRs", "spec": {"clusterFile": "cluster/config.yaml"}}
    assert render(tmp_path, {"networks.yaml": inject, "cluster/config.yaml": config})[1] == NAMES
