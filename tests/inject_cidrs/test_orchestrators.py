"""Golden cases, and runs under real kustomize, kpt and `krmkit render`."""

import shutil
import sys

import pytest

from krm_sdk.testing import assert_golden, golden_cases
from krmkit.steps.engine.pipeline import as_function
from tests.harness import files
from tests.inject_cidrs.harness import DNS4, DNS6, POD4, POD6, V4, capi, dump, flannel, inject, obj, workload
from tests.inject_cidrs.samples import every_origin
from tests.rigs.apiserver import load_objects
from tests.rigs.tools import REPOSITORY, kpt_render, kustomize_build, run

EXAMPLES = REPOSITORY / "catalog/inject-cidrs/examples"
LOCAL = {"annotations": {"config.kubernetes.io/local-config": "true"}}
PINNED = {
    "dual-stack": [f'"IPv6Network": "{POD6}"', f"clusterIP: {DNS4}"],
    "helm-and-target": [f"- {POD4}", "enabled: false # comments stay"],
    "bad-ranges": ["use 192.168.0.0/16", "was not substituted"],
}


@golden_cases(REPOSITORY / "testdata/inject-cidrs")
def test_golden(case, snapshot):
    output = assert_golden(as_function, case, snapshot).to_yaml()
    assert [text for text in PINNED[case.name] if text not in " ".join(output.split())] == []


def example(name, tmp_path):
    return shutil.copytree(EXAMPLES / name, tmp_path / name, ignore=shutil.ignore_patterns("*expected*"))


@every_origin
def test_kustomize_follows_references_through_prefixes_namespaces_and_hashes(tmp_path, origin):
    folder = example("kustomize", tmp_path)
    (folder / "calico.yaml").write_text(origin("cni/calico")())
    (folder / "masq.yaml").write_text(origin("net/ip-masq-agent")())
    text = (
        (folder / "kustomization.yaml").read_text().replace("resources:\n", "resources:\n- calico.yaml\n- masq.yaml\n")
    )
    generator = (
        "configMapGenerator: [{name: ip-masq-agent, namespace: kube-system, literals: ['config=cidrLimit: 9']}]\n"
    )
    (folder / "kustomization.yaml").write_text(f"{text}namePrefix: p-\nnamespace: net\n{generator}")
    output = kustomize_build(folder).stdout
    objects = load_objects(
        "\n---\n".join(part for part in output.split("\n---\n") if "kind: CustomResourceD" not in part)
    )
    maps = {each["metadata"]["name"][:9]: each["data"] for each in objects if each["kind"] == "ConfigMap"}
    assert POD6 in maps["p-overlay"]["net-conf.json"] and POD6 in maps["p-ip-masq"]["config"]
    assert '"assign_ipv6": "true"' in maps["p-calico-"]["cni_network_config"]
    assert [each["spec"]["clusterIPs"] for each in objects if each["kind"] == "Service"] == [[DNS4, DNS6]]


@every_origin
def test_kpt_renders_in_place_once_and_a_failure_changes_no_file(tmp_path, origin):
    folder = example("kpt", tmp_path)
    for name in ("cni/flannel", "net/nodelocaldns", "cni/tigera-custom-resources"):
        (folder / f"{name[4:]}.yaml").write_text(origin(name)())
    kpt_render(folder)
    first = files(folder)
    assert f'"IPv6Network": "{POD6}"' in (folder / "flannel.yaml").read_text()
    kpt_render(folder)
    assert files(folder) == first

    cluster = folder / "cluster.yaml"
    cluster.write_text(cluster.read_text().replace(POD4, "10.33.0.0/14"))
    broken = files(folder)
    assert "host bits" in kpt_render(folder, check=False).stderr
    assert files(folder) == broken


def test_a_planned_addon_stays_stable_under_kpt_and_follows_its_cluster(tmp_path):
    folder = example("kpt", tmp_path)
    plan = {"backend": "crs", "addons": [{"name": "cni", "select": {"labels": {"addon": "cni"}}}]}
    steps = [{"kind": "InjectCIDRs"}, {"kind": "PlanAddons", "spec": plan}]

    (folder / "inject-cidrs.yaml").write_text(
        dump(obj("krmkit.dev/v1", "Pipeline", "p", meta=LOCAL, spec={"steps": steps}))
    )
    (folder / "addons.yaml").write_text(dump(*flannel(meta={"namespace": "kube-system", "labels": {"addon": "cni"}})))
    cluster = folder / "cluster.yaml"
    cluster.write_text(dump(capi(meta={"namespace": "default"})))
    kpt_render(folder)
    first = files(folder)
    assert "[warning] ConfigMap" not in kpt_render(folder).stderr
    assert files(folder) == first

    cluster.write_text(cluster.read_text().replace(POD4, "10.64.0.0/14"))
    kpt_render(folder)
    holders = [path for path, data in first.items() if POD4.encode() in data]
    assert len(holders) == 3
    assert all("10.64.0.0/14" in path.read_text() and POD4 not in path.read_text() for path in holders)


@pytest.mark.parametrize("again", [[], [{"kind": "InjectCIDRs"}]], ids=["once", "twice"])
def test_a_planned_chart_gets_its_values_and_stays_stable(tmp_path, again):
    folder = example("kpt", tmp_path)
    chart = {
        "repository": "https://charts.example.com",
        "name": "flannel",
        "version": "v1.0.0",
        "namespace": "kube-system",
    }
    plan = {"backend": "caaph", "addons": [{"name": "cni", "chart": chart}]}
    steps = [{"kind": "InjectCIDRs"}, {"kind": "PlanAddons", "spec": plan}, *again]
    (folder / "inject-cidrs.yaml").write_text(
        dump(obj("krmkit.dev/v1", "Pipeline", "p", meta=LOCAL, spec={"steps": steps}))
    )
    (folder / "cluster.yaml").write_text(dump(capi(meta={"namespace": "default"})))
    kpt_render(folder)
    first = files(folder)
    assert sum(f"podCidr: {POD4}".encode() in data for data in first.values()) == 1
    kpt_render(folder)
    assert files(folder) == first


@pytest.mark.parametrize(("network", "status"), [("10.244.0.0/16", 1), (POD4, 0)])
def test_an_addon_in_a_config_file_is_never_quietly_fixed(tmp_path, network, status):
    (tmp_path / "c.yaml").write_text(dump(obj("krmkit.dev/v1", "InjectCIDRs", "t"), capi(), *flannel(Network=network)))
    done = run("krmkit", "render", "-", "-c", tmp_path / "c.yaml", stdin=dump(workload("app", name="app")), check=False)
    assert (done.returncode, "move it to the manifests" in done.stderr) == (status, bool(status))


def test_bystanders_are_not_parsed():
    # Reading any field of this spec would raise an error.
    broken = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: x}\nspec:\n  template: 5\n"
    assert inject(dump(*flannel()) + "---\n" + broken, V4.spec).changes == {"Network": POD4}
    assert inject(dump(*flannel()) + "---\n" + broken + "  note: coredns\n", V4.spec).errors


def test_only_the_listed_addons_code_is_loaded():
    script = (
        "import sys; from tests.inject_cidrs.harness import *; inject(flannel(), V4.spec); "
        "print(*[name for name in sys.modules if name.startswith('krmkit.networks.addons.')])"
    )
    assert run(sys.executable, "-c", script, cwd=REPOSITORY).stdout.split() == ["krmkit.networks.addons.flannel"]
