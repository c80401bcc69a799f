"""Which cluster an object and a definition belong to, and what --fix does where clusters meet."""

import json
import os
import textwrap

import pytest

from tests.check.harness import PODS, URL, WRONG, application, bootstrap, check, definition, flannel, manifest, unit
from tests.cli.samples import step

ADDONS = "addons.cluster.x-k8s.io/v1beta1"
CHART = {"repoURL": "https://flannel-io.github.io/flannel", "chartName": "flannel"}
DNS = manifest("v1", "Namespace", "dns", "") + manifest(
    "v1",
    "Service",
    "kube-dns",
    "kube-system",
    spec={"clusterIP": "10.96.0.10", "selector": {"k8s-app": "kube-dns"}, "ports": [{"port": 53}]},
)


def cluster(name, number, **spec):
    network = {"pods": {"cidrBlocks": [f"10.{number}.0.0/16"]}, "services": {"cidrBlocks": [f"10.10{number}.0.0/16"]}}
    text = manifest("cluster.x-k8s.io/v1beta2", "Cluster", name, spec={"clusterNetwork": network, **spec})
    return text.replace("metadata:\n", f"metadata:\n  labels: {{site: {name}}}\n")


def proxy(**labels):
    spec = {"clusterSelector": {"matchLabels": labels}, **CHART}
    return manifest(ADDONS, "HelmChartProxy", "cni", spec=spec) + f"  valuesTemplate: |\n    podCidr: {WRONG}\n"


def resource_set(**labels):
    spec = {"clusterSelector": {"matchLabels": labels}, "resources": [{"kind": "ConfigMap", "name": "dns"}]}
    holder = manifest("v1", "ConfigMap", "dns") + "data:\n  dns.yaml: |\n" + textwrap.indent(DNS, "    ")
    return manifest(ADDONS, "ClusterResourceSet", "dns", spec=spec) + holder


def management(*fleet):
    return bootstrap("hub") | {"clusters/hub/cni.yaml": flannel(PODS), "clusters/hub/fleet.yaml": "".join(fleet)}


@pytest.mark.parametrize("own", [{}, {"kubeadm.yaml": definition("other-name")}], ids=["undefined", "defined"])
@pytest.mark.parametrize(
    ("addon", "wrong", "right"),
    [
        (proxy, f"podCidr: {WRONG}", "podCidr: 10.1.0.0/16"),
        (resource_set, "clusterIP: 10.96.0.10", "clusterIP: 10.101.0.10"),
    ],
)
def test_what_cluster_api_delivers_is_checked_against_the_cluster_that_it_selects(krmkit, own, addon, wrong, right):
    done = check(krmkit, management(cluster("a", 1), cluster("b", 2), addon(site="a")) | own)
    assert (done.lines, done.errors[0]["cluster"]) == ([("clusters/hub/fleet.yaml", wrong)], "a")
    done = check(krmkit, {}, "--fix")
    assert (done.status, done.changed) == (0, {"clusters/hub/fleet.yaml": [right]})


def test_a_proxy_for_two_clusters_or_none_is_left_alone(krmkit):
    done = check(krmkit, management(cluster("a", 1), cluster("b", 2), proxy()), "--fix")
    assert ({error["cluster"] for error in done.errors}, done.changed) == ({"a", "b"}, {})
    assert {error["rule"] for error in check(krmkit, {}).errors} == {"networks/addon-mismatch"}
    done = check(krmkit, management(cluster("a", 1), proxy(site="later")), "--fix")
    assert (done.status, done.changed) == (0, {})
    assert any("HelmChartProxy/flux-system/cni" in cluster for cluster, _ in done.gaps_by_cluster)


def test_a_management_cluster_takes_no_range_from_its_fleet(krmkit):
    settings = {"kthreesConfigSpec": {"serverConfig": {"clusterCidr": "10.1.0.0/16"}}}
    plane = manifest("controlplane.cluster.x-k8s.io/v1beta2", "KThreesControlPlane", "a", spec=settings)
    remote = flannel("10.1.0.0/16", kubeConfig={"secretRef": {"name": "a-kubeconfig"}}).replace(
        "name: flannel", "name: a"
    )
    done = check(krmkit, management(cluster("a", 1), cluster("b", 2), plane, remote), "--fix")
    assert (done.status, done.changed) == (0, {})
    assert ("hub", "the cluster's networks") in done.gaps_by_cluster


def two_clusters():
    files = bootstrap() | bootstrap("test") | {"base/cni.yaml": flannel(), "kubeadm.yaml": definition()}
    for name in ("prod", "test"):
        files[f"clusters/{name}/cni.yaml"] = unit("cni", f"./overlays/{name}")
        files[f"overlays/{name}/kustomization.yaml"] = "resources: [../../base]\n"
    return files | {"base/kustomization.yaml": "resources: [cni.yaml]\n"}


ONLY_PROD = step("Repository", "{clusters: [{name: prod, entry: clusters/prod, definition: kubeadm.yaml}]}")


@pytest.mark.parametrize(
    ("files", "arguments", "said"),
    [
        ({}, ["--entry", "clusters/prod"], "the cluster at clusters/test share base/cni.yaml"),
        ({"krmkit.yaml": ONLY_PROD}, [], "the cluster at clusters/test share base/cni.yaml"),
        ({"overlays/test/kustomization.yaml": "resources: [../../base, gone.yaml]\n"}, [], "may use base/cni.yaml too"),
    ],
    ids=["not named", "not listed", "broken"],
)
def test_fix_spares_a_file_of_a_cluster_that_was_not_checked(krmkit, files, arguments, said):
    done = check(krmkit, two_clusters() | files, "--fix", *arguments)
    assert (done.changed, said in done.said) == ({}, True)


@pytest.mark.parametrize("entry", ["clusters/prod", "clusters/prod/cni.yaml", "overlays/prod"])
def test_an_entry_inside_a_found_tree_is_the_same_cluster(krmkit, entry):
    files = two_clusters() | {"overlays/test/kustomization.yaml": "resources: []\nnamespace: test\n"}
    assert check(krmkit, files, "--fix", "--entry", entry).changed == {"base/cni.yaml": [f"podCidr: {PODS}"]}


def test_an_entry_does_not_take_its_neighbours_definition(krmkit):
    done = check(krmkit, two_clusters(), "--entry", "clusters/test")
    assert (done.status, "the cluster's networks" in done.gaps) == (0, True)


def test_clusters_may_have_equal_definitions_unless_they_must_be_distinct(krmkit):
    files = two_clusters() | {"base/cni.yaml": flannel(PODS), "kubeadm.yaml": ""}
    for name in ("prod", "test"):
        files |= {f"clusters/{name}/k3s/config.yaml": f"cluster-cidr: {PODS}\n", ".sourceignore": "k3s/\n"}
    done = check(krmkit, files)
    assert (done.status, done.gaps) == (0, {})
    done = check(krmkit, {"krmkit.yaml": step("InjectCIDRs", "{distinct: [pods]}")})
    assert done.lines == [(f"clusters/{name}/k3s/config.yaml", f"cluster-cidr: {PODS}") for name in ("prod", "test")]


def test_a_talos_patch_is_no_second_definition(krmkit):
    files = bootstrap() | {
        "clusters/prod/cni.yaml": flannel(),
        "talos/talconfig.yaml": "clusterName: home\ntalosVersion: v1.9.0\npatches: ['@./patches/net.yaml']\n",
        "talos/patches/net.yaml": f"cluster: {{network: {{podSubnets: [{PODS}]}}}}\n",
    }
    assert check(krmkit, files).lines == [("clusters/prod/cni.yaml", f"podCidr: {WRONG}")]


def test_a_git_generators_file_is_corrected_and_a_hub_needs_no_definition(krmkit):
    source = {"repoURL": CHART["repoURL"], "chart": "flannel", "helm": {"valuesObject": {"podCidr": "{{pods}}"}}}
    template = {"metadata": {"name": "{{name}}"}, "spec": {"destination": {"name": "{{name}}"}, "source": source}}
    spec = {"generators": [{"git": {"repoURL": URL, "files": [{"path": "sites/*.json"}]}}], "template": template}
    files = {
        "argo/set.yaml": manifest("argoproj.io/v1alpha1", "ApplicationSet", "cni", spec=spec),
        "sites/prod.json": json.dumps({"name": "prod", "pods": WRONG}, indent=2),
        "kubeadm.yaml": definition(),
    }
    done = check(krmkit, files, "--fix")
    assert (done.status, done.changed) == (0, {"sites/prod.json": [f'"pods": "{PODS}"']})
    assert list(done.gaps) == ["the chart of Application/flux-system/prod"]


def test_a_checkout_that_cannot_be_written_keeps_its_findings(krmkit, monkeypatch):
    def refuse(*_):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr(os, "replace", refuse)
    done = check(krmkit, bootstrap() | {"clusters/prod/cni.yaml": flannel(), "kubeadm.yaml": definition()}, "--fix")
    assert (done.status, done.changed) == (1, {})
    assert "Read-only file system" in done.said
    assert any(error["rule"] == "networks/addon-mismatch" and PODS in error["message"] for error in done.errors)


def sites():
    return {
        "prod.yaml": definition(),
        "test.yaml": definition("test", WRONG),
        **{f"apps/{name}/cni.yaml": flannel() for name in ("prod", "test")},
    }


@pytest.mark.parametrize(
    "root", [lambda path: unit("root", path), lambda path: application("root", path=path)], ids=["flux", "argo"]
)
@pytest.mark.parametrize("shape", ["overlays", "files"])
def test_roots_of_one_name_are_clusters_of_their_own(krmkit, root, shape):
    files = sites()
    for name in ("prod", "test"):
        if shape == "files":
            files[f"roots/{name}.yaml"] = root(f"apps/{name}")
        else:
            files[f"roots/{name}/kustomization.yaml"] = "resources: [../base]\npatches: [{path: root.yaml}]\n"
            files[f"roots/{name}/root.yaml"] = root(f"apps/{name}")
            files["roots/base/kustomization.yaml"] = "resources: [root.yaml]\n"
            files["roots/base/root.yaml"] = root("apps/placeholder")
    done = check(krmkit, files)
    assert (done.lines, done.errors[0]["cluster"]) == ([("apps/prod/cni.yaml", f"podCidr: {WRONG}")], "prod")
    assert not done.gaps


def test_fix_confirms_with_a_definition_that_only_the_config_names(krmkit):
    files = bootstrap() | {"clusters/prod/cni.yaml": flannel(), ".setup/kubeadm.conf": definition()}
    config = ONLY_PROD.replace("kubeadm.yaml", ".setup/kubeadm.conf")
    assert check(krmkit, files | {"krmkit.yaml": config}, "--fix").changed == {
        "clusters/prod/cni.yaml": [f"podCidr: {PODS}"]
    }


def test_cluster_keeps_the_report_to_that_cluster(krmkit):
    files = bootstrap("prod") | bootstrap("test") | {"clusters/test/gone.yaml": unit("gone", "./gone")}
    assert [error["cluster"] for error in check(krmkit, files).errors] == ["test"]
    done = check(krmkit, {}, "--cluster", "prod")
    assert (done.status, done.covered["units"]) == (0, 1)
    assert "one of prod, test" in check(krmkit, {}, "--cluster", "prd").said


def test_argo_cd_roots_that_are_filed_by_cluster_keep_their_names(krmkit):
    def root(name, folder):
        files = {f"clusters/{folder}/{name}.yaml": application(name, path=f"apps/{name}")}
        return files | {f"apps/{name}/a.yaml": manifest("v1", "ConfigMap", name)}

    def clusters(files):
        return {one["name"]: one["units"] for one in check(krmkit, files).covered["clusters"]}

    assert clusters(root("shop", "prod/apps") | root("dns", "prod/infra")) == {"prod": 2}
    assert clusters(root("trial", "staging")) == {"prod": 2, "staging": 1}
