"""Networks, administrators and a Secret, through real kustomize, real kpt and `render`."""

import json
import shutil

import pytest
import yaml

from tests.cli.samples import KEY_FILE, PASSWORD, QUICKSTART, tree, write
from tests.inject_cidrs.samples import corpus, stand_in
from tests.rigs.tools import kpt_render, kustomize_build, run

KEY = {"SOPS_AGE_KEY_FILE": KEY_FILE}
KPTFILE = """\
apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: demo
  annotations:
    config.kubernetes.io/local-config: "true"
pipeline:
  mutators:
  - exec: krmkit
    configPath: steps.yaml
"""
FLANNEL = stand_in("cni/flannel")
ADDONS = {
    "calico": stand_in("cni/calico"),
    "flannel": FLANNEL,
    "upstream-calico": corpus("cni/calico"),
    "upstream-flannel": corpus("cni/flannel"),
}
every_addon = pytest.mark.parametrize("addon", ADDONS.values(), ids=ADDONS)


def package(folder, addon):
    """The quickstart, with this addon in place of its own."""
    shutil.copytree(QUICKSTART, folder)
    (folder / "flannel.yaml").write_text(addon())
    return folder


def kpt_package(folder, addon):
    package(folder, addon)
    (folder / "kustomization.yaml").unlink()
    steps = yaml.safe_load((folder / "steps.yaml").read_text())
    steps["metadata"]["annotations"] = {"config.kubernetes.io/local-config": "true"}
    # Every file of a package is an item already.
    del steps["spec"]["steps"][2]["spec"]
    write({"Kptfile": KPTFILE, "steps.yaml": yaml.dump(steps)}, folder)
    return folder


def applied(stream):
    objects = [each for each in yaml.load_all(stream, yaml.CSafeLoader) if each]
    kept = [
        each for each in objects if "config.kubernetes.io/local-config" not in each["metadata"].get("annotations", {})
    ]
    return {(each["kind"], each["metadata"]["name"]): each for each in kept}


def pod_range(objects):
    if node := objects.get(("DaemonSet", "calico-node")):
        env = node["spec"]["template"]["spec"]["containers"][0]["env"]
        return next(each["value"] for each in env if each["name"] == "CALICO_IPV4POOL_CIDR")
    return json.loads(objects["ConfigMap", "kube-flannel-cfg"]["data"]["net-conf.json"])["Network"]


def render(folder):
    command = ["krmkit", "render", "cluster.yaml", "flannel.yaml", "-c", "steps.yaml"]
    return applied(run(*command, cwd=folder, env=KEY).stdout)


@every_addon
def test_render_and_kustomize_give_the_same_objects(tmp_path, addon):
    folder = package(tmp_path / "plain", addon)
    rendered = render(folder)
    assert pod_range(rendered) == "10.32.0.0/14"
    assert rendered["Secret", "database"]["stringData"] == {"password": PASSWORD}
    assert "sops" not in rendered["Secret", "database"]
    (binding,) = [each for each in rendered.values() if each.get("roleRef", {}).get("name") == "cluster-admin"]
    assert [(each["kind"], each["name"]) for each in binding["subjects"]] == [
        ("User", "actions-oidc:repo:example/infra:ref:refs/heads/main"),
        ("User", "admin@example.com"),
    ]

    assert applied(kustomize_build(folder, env=KEY).stdout) == rendered


@every_addon
def test_render_and_kpt_give_the_same_objects(tmp_path, addon):
    rendered = render(package(tmp_path / "plain", addon))
    env = KEY | {"KRMKIT_KPT_PLAINTEXT": "1"}
    assert applied(kpt_render(kpt_package(tmp_path / "kpt", addon), "-o", "unwrap", env=env).stdout) == rendered


@every_addon
def test_kpt_in_place_keeps_ciphertext_and_settles_at_once(tmp_path, addon):
    folder = kpt_package(tmp_path / "kpt", addon)
    assert "KRMKIT_KPT_PLAINTEXT=1" in kpt_render(folder, env=KEY).stderr
    first = tree(folder)
    assert pod_range(applied(first["flannel.yaml"])) == "10.32.0.0/14"
    assert PASSWORD not in "".join(first.values())
    assert PASSWORD in run("sops", "decrypt", folder / "database.enc.yaml", env=KEY).stdout
    kpt_render(folder, env=KEY)
    assert tree(folder) == first


def test_a_failed_kpt_render_changes_no_file(tmp_path):
    folder = kpt_package(tmp_path / "kpt", FLANNEL)
    write({"steps.yaml": tree(folder)["steps.yaml"].replace("admin@example.com", "system:anonymous")}, folder)
    before = tree(folder)
    done = kpt_render(folder, env=KEY, check=False)
    assert (done.returncode, tree(folder)) == (1, before)
    assert "system:anonymous" in done.stderr


def test_a_bad_range_fails_kustomize_with_the_fix(tmp_path):
    folder = package(tmp_path / "plain", FLANNEL)
    write({"cluster.yaml": tree(folder)["cluster.yaml"].replace("10.32.0.0/14", "192.168.5.0/16")}, folder)
    done = kustomize_build(folder, env=KEY, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Cluster/demo spec.clusterNetwork.pods.cidrBlocks[0]: 192.168.5.0/16 has host bits set" in done.stderr
    assert "192.168.0.0/16" in done.stderr
