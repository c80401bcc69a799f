"""The networks rules on whole repositories, with and without a definition."""

import re

import pytest

from tests.check.harness import PODS, WRONG, bootstrap, check, definition, flannel, manifest, unit

NODES = "nodes:\n" + "".join(f"- {{hostname: n{n}, ipAddress: 192.0.2.{n}, controlPlane: true}}\n" for n in (1, 2, 3))
TALCONFIG = f"clusterName: prod\nendpoint: https://api.example.com:6443\n{NODES}"
NO_PODS = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\ncontrolPlaneEndpoint: {}:6443\n"
NETWORK = "apiVersion: v1alpha1\nkind: KubeNetworkConfig\npodSubnets: [{}]\nserviceSubnets: [10.43.0.0/16]\n"


def release(chart, **values):
    spec = {"chart": {"spec": {"chart": chart}}, "values": values}
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", chart, spec=spec)


def cilium(*pools, **values):
    return release(
        "cilium", **({"ipam": {"operator": {"clusterPoolIPv4PodCIDRList": list(pools)}}} if pools else values)
    )


def rules_of(krmkit, addons, files=None):
    report = check(krmkit, bootstrap() | {"clusters/prod/addons.yaml": addons} | (files or {}))
    return [rule.removeprefix("networks/") for rule, *_ in report.found if rule.startswith("networks/")]


@pytest.mark.parametrize(
    "files",
    [
        {"talos/cluster.yaml.j2": "machine:\n  type: {{ role }}\n---\n" + NETWORK.format(PODS)},
        {
            "talos/topf.yaml": f"clusterName: prod\nclusterEndpoint: https://a.example.com\ndata: {{a: {PODS}}}\n",
            "talos/all/net.yaml.tpl": NETWORK.format("{{ .Data.a }}"),
        },
    ],
    ids=["jinja", "topf"],
)
def test_fix_takes_a_range_from_a_template(krmkit, files):
    done = check(krmkit, bootstrap() | {"clusters/prod/cni.yaml": flannel()} | files, "--fix")
    assert done.changed == {"clusters/prod/cni.yaml": [f"podCidr: {PODS}"]}


def test_the_gap_s_three_lines_state_the_ranges(krmkit):
    (gap,) = (
        one
        for one in check(krmkit, bootstrap() | {"clusters/prod/cni.yaml": flannel()}).not_covered
        if "networks" in one["what"]
    )
    config = (
        "\n".join(re.findall("`(.*?)`", gap["advice"]))
        .replace("CIDR]", f"{PODS}]", 1)
        .replace("CIDR]", "10.43.0.0/16]")
    )
    assert check(krmkit, {"krmkit.yaml": config}, "--fix").changed == {"clusters/prod/cni.yaml": [f"podCidr: {PODS}"]}


@pytest.mark.parametrize(
    ("other", "wanted"),
    [
        (flannel(WRONG), ["addons-disagree"]),
        (flannel(None), ["addons-disagree"]),
        (flannel(PODS), []),
        (release("hcloud-cloud-controller-manager", networking={"enabled": True, "clusterCIDR": "10.0.0.0/8"}), []),
        (release("hcloud-cloud-controller-manager", networking={"enabled": False, "clusterCIDR": WRONG}), []),
    ],
    ids=["another", "default", "same", "wider", "off"],
)
def test_addons_are_compared_with_each_other_where_no_range_is_stated(krmkit, other, wanted):
    assert rules_of(krmkit, cilium(PODS) + other) == wanted


def calico():
    pod = {"containers": [{"name": "node", "image": "calico/node", "env": [{"name": "IP", "value": "autodetect"}]}]}
    return manifest("apps/v1", "DaemonSet", "calico-node", spec={"template": {"spec": pod}})


@pytest.mark.parametrize(
    ("addon", "api", "wanted"),
    [
        (cilium(), "192.0.2.5", []),
        (cilium(ipam={"mode": "kubernetes"}), "10.0.0.5", []),
        (cilium(PODS), "10.0.0.5", []),
        (cilium(PODS), "10.42.0.5", ["crowded-pool"]),
        (cilium(k8sServiceHost="10.0.0.5"), None, ["crowded-pool"]),
        (calico(), "192.168.1.5", ["crowded-pool"]),
        (release("tigera-operator"), "192.168.1.5", ["crowded-pool"]),
    ],
    ids=["outside", "no-pool", "own-pool", "inside-own-pool", "no-definition", "calico", "tigera"],
)
def test_an_addon_s_own_pool_may_not_hold_the_api_server(krmkit, addon, api, wanted):
    assert rules_of(krmkit, addon, {"kubeadm.yaml": NO_PODS.format(api)} if api else {}) == wanted


@pytest.mark.parametrize(
    ("more", "wanted"),
    [
        ("clusterPodNets: [10.244.0.0/22]\n", []),
        ("clusterPodNets: [10.244.0.0/23]\n", ["small-pod-range"]),
        ("clusterPodNets: [10.244.0.0/23]\npatches: ['@missing.yaml']\n", []),
        (
            "clusterPodNets: [10.244.0.0/24]\npatches:\n"
            "- '[{op: add, path: /cluster/controllerManager/extraArgs/node-cidr-mask-size, value: 26}]'\n",
            [],
        ),
        ("clusterSvcNets: [192.0.2.0/24]\n", ["address-in-range"] * 3),
        (
            "- {hostname: w, ipAddress: 192.0.2.4, patches: ['machine: {kubelet: {clusterDNS: [10.96.0.100]}}']}\n",
            ["kubelet-dns"],
        ),
    ],
)
def test_a_definition_s_nodes_must_fit_its_ranges(krmkit, more, wanted):
    assert rules_of(krmkit, "", {"talconfig.yaml": TALCONFIG + more}) == wanted


def instance(**spec):
    return manifest("fluxcd.controlplane.io/v1", "FluxInstance", "flux", spec=spec)


BOTH = [{"plugins": [{"name": "kubernetes", "parameters": "home.example cluster.local in-addr.arpa"}]}]


@pytest.mark.parametrize(
    ("addons", "domain", "count"),
    [
        (instance(), "home.example", 1),
        (instance(cluster={"domain": "home.example"}), "home.example", 0),
        (instance(cluster={"domain": "home.example"}), "cluster.local", 1),
        (release("flux-instance"), "home.example", 1),
        (release("db", clusterDomain="cluster.local"), "home.example", 1),
        (release("web", url="http://db.db.svc.cluster.local"), "cluster.local", 0),
        (instance() + release("coredns", service={"clusterIP": "10.43.0.10"}, servers=BOTH), "home.example", 0),
    ],
    ids=["untold", "told", "told-another", "chart", "addon", "default", "both-served"],
)
def test_flux_and_addons_use_the_cluster_s_domain(krmkit, addons, domain, count):
    assert rules_of(krmkit, addons, {"k3s.yaml": f"cluster-domain: {domain}\n"}) == ["cluster-domain"] * count


@pytest.mark.parametrize(("other", "can_fix"), [(PODS, True), (WRONG, False), ("10.7.0.0/16", False)])
def test_fix_is_advised_for_a_shared_file_only_if_all_clusters_need_the_same(krmkit, other, can_fix):
    files = {"cni/a.yaml": flannel()}
    for name, pods in (("prod", PODS), ("test", other)):
        files |= bootstrap(name) | {
            f"clusters/{name}/cni.yaml": unit("cni", "./cni"),
            f"{name}.yaml": definition(name, pods),
        }
    said = [one["message"] for one in check(krmkit, files).results if one["rule"] == "networks/addon-mismatch"]
    assert {("--fix" in text, "a patch or a variable" in text) for text in said} == {(can_fix, not can_fix)}


def test_a_patch_of_topf_s_is_no_definition_of_its_own(krmkit):
    files = {
        "talos/topf.yaml": "clusterName: home\nclusterEndpoint: https://a.example.com\n",
        "talos/all/net.yaml": NETWORK.format(PODS),
    }
    assert rules_of(krmkit, flannel(), files) == ["addon-mismatch"]


@pytest.mark.parametrize(
    "text",
    [
        f"{{% include 'base.yaml' %}}\ncluster:\n  network:\n    podSubnets: [{PODS}]\n",
        f"machine: {{}}\n{{% if a %}}\ncluster:\n  network:\n    podSubnets: [{PODS}]\n{{% endif %}}\n",
    ],
    ids=["include", "condition"],
)
def test_a_talos_template_that_cannot_be_read_is_named(krmkit, text):
    report = check(krmkit, bootstrap() | {"clusters/prod/cni.yaml": flannel(), "talos/a.yaml.j2": text})
    assert "without running its template" in report.gaps["talos/a.yaml.j2"]


def test_networks_do_not_count_as_checked_if_a_template_computes_every_range(krmkit):
    template = NETWORK.format("'{{ pods }}'").replace("10.43.0.0/16", "'{{ services }}'")
    report = check(krmkit, bootstrap() | {"clusters/prod/cni.yaml": flannel(), "talos/a.yaml.j2": template})
    assert "networks" not in report.covered["clusters"][0]["checked"]
    assert any("a template computes" in why for why in report.gaps.values())
