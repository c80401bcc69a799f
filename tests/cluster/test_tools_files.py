"""talhelper, k3s, RKE2 and eksctl, and the parts of a definition that lie outside its main object."""

import json

import pytest

from krm_sdk import KrmError, Location, parse_objects
from krmkit.definitions import Endpoint, choose_definition, describe, find_definitions
from krmkit.model.gap import GapError
from tests.cluster.test_cluster import KUBEADM, TALOS, read

TALCONFIG = "clusterName: home\nkubernetesVersion: v1.35.1\nendpoint: https://192.0.2.5:6443\nnodes: []\n"
EKS = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: e, version: 1.30}\n"


def capi(kind, spec, network="{}"):
    return (
        "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {name: c}\n"
        f"spec: {{clusterNetwork: {network}, controlPlaneRef: {{kind: {kind}, name: cp}}}}\n---\n"
        f"apiVersion: controlplane.cluster.x-k8s.io/v1beta2\nkind: {kind}\nmetadata: {{name: cp}}\nspec: {spec}\n"
    )


def networks(cluster):
    return *(",".join(map(str, ranges)) for ranges in (cluster.pods, cluster.services)), str(cluster.dns_address)


def blocks(pods, services):
    return json.dumps({"pods": {"cidrBlocks": pods}, "services": {"cidrBlocks": services}})


FORMS = {
    "talhelper": lambda pods, services: f"{TALCONFIG}clusterPodNets: {pods}\nclusterSvcNets: {services}\n",
    "k3s": lambda pods, services: f"cluster-cidr: '{','.join(pods)}'\nservice-cidr: '{','.join(services)}'\n",
    "k3s-lists": lambda pods, services: f"cluster-cidr: {pods}\nservice-cidr: {services}\n",
    "k3s-control-plane": lambda pods, services: capi(
        "KThreesControlPlane",
        json.dumps(
            {"kthreesConfigSpec": {"serverConfig": {"clusterCidr": ",".join(pods), "serviceCidr": ",".join(services)}}}
        ),
    ),
    "rke2-control-plane": lambda pods, services: capi("RKE2ControlPlane", "{}", blocks(pods, services)),
}
# The ranges of the dual-stack examples in k3s's and RKE2's documentation.
IPV4 = ("10.42.0.0/16", "10.43.0.0/16", "10.43.0.10")
IPV6 = ("2001:cafe:42::/56", "2001:cafe:43::/112", "2001:cafe:43::a")


@pytest.mark.parametrize("mix", [[IPV4], [IPV4, IPV6], [IPV6, IPV4], [IPV6]], ids=["ipv4", "dual", "dual6", "ipv6"])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_each_family_mix_is_read(form, mix, saved):
    pods, services, addresses = map(list, zip(*mix, strict=True))
    text = FORMS[form](pods, services)
    assert networks(read(saved(text))) == (",".join(pods), ",".join(services), addresses[0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TALCONFIG, ("10.244.0.0/16", "10.96.0.0/12", "10.96.0.10")),
        ("write-kubeconfig-mode: '0644'\ntls-san: [foo.local]", IPV4),
        ("cni: [multus, cilium]", IPV4),
        ("token: abc\ndisable: [traefik]", IPV4),
        ("cluster-init: true\nnode-ip: 'fd00::5,192.0.2.5'", ("fd00:42::/56", "fd00:43::/112", "fd00:43::a")),
        (capi("KThreesControlPlane", "{}"), IPV4),
        (capi("RKE2ControlPlane", "{}"), IPV4),
        (EKS, ("", "10.100.0.0/16", "10.100.0.10")),
        (EKS + "vpc: {cidr: 10.10.0.0/16}", ("", "172.20.0.0/16", "172.20.0.10")),
        (EKS + "kubernetesNetworkConfig: {serviceIPv4CIDR: 172.31.0.0/24}", ("", "172.31.0.0/24", "172.31.0.10")),
        (EKS + "vpc: {id: vpc-1}", ("", "", "None")),
        (EKS + "kubernetesNetworkConfig: {ipFamily: IPv6}", ("", "", "None")),
    ],
)
def test_each_tools_defaults_hold_only_where_it_would_use_them(text, expected):
    assert networks(read(text)) == expected


@pytest.mark.parametrize(
    "text",
    ["cni: {exclusive: false}\ncluster: {name: a}", "clusterName: a\nregion: b", "server: https://a:6443\ntoken: b"],
)
def test_values_and_agents_files_are_no_definitions(text):
    assert find_definitions(parse_objects(text)) == []


NETWORK = "  network: {podSubnets: [10.1.0.0/16], serviceSubnets: [10.96.0.0/12]}\n"
JOIN = "{{kubeadmConfigSpec: {{files: [], joinConfiguration: {{nodeRegistration: {{kubeletExtraArgs: {}}}}}}}}}"


def workers(cluster, address):
    return (
        f"---\napiVersion: cluster.x-k8s.io/v1beta2\nkind: MachineDeployment\nmetadata: {{name: {cluster}}}\n"
        f"spec:\n  clusterName: {cluster}\n  template: {{spec: {{bootstrap: {{configRef: {{name: {cluster}}}}}}}}}\n"
        f"---\nkind: KubeadmConfigTemplate\nmetadata: {{name: {cluster}}}\nspec:\n  template:\n    spec:\n"
        f"      joinConfiguration: {{nodeRegistration: {{kubeletExtraArgs: {{cluster-dns: {address}}}}}}}\n"
    )


@pytest.mark.parametrize(
    "text",
    [
        TALOS + NETWORK + "machine: {kubelet: {clusterDNS: [169.254.20.10, 10.96.0.53, 192.0.2.53]}}",
        TALOS + NETWORK + "---\napiVersion: v1alpha1\nkind: KubeletConfig\nclusterDNS: [10.96.0.53]",
        TALCONFIG + "patches: ['machine: {kubelet: {clusterDNS: [10.96.0.53]}}']",
        KUBEADM + "---\nkind: KubeletConfiguration\nclusterDNS: [10.96.0.53]",
        "cluster-dns: 10.96.0.53\nkubelet-arg: [cluster-dns=169.254.20.10]",
        "cluster-dns: 10.96.0.10\nkubelet-arg: [cluster-dns=10.96.0.53]",
        capi("KThreesControlPlane", "{kthreesConfigSpec: {serverConfig: {clusterDNS: 10.96.0.53}}}"),
        capi("RKE2ControlPlane", "{serverConfig: {clusterDNS: 10.96.0.53}}"),
        capi("KubeadmControlPlane", JOIN.format("{cluster-dns: 10.96.0.53}")),
        capi("KubeadmControlPlane", JOIN.format("[{name: cluster-dns, value: 10.96.0.53}]")),
        EKS + "nodeGroups: [{name: a, clusterDNS: 10.96.0.53}, {name: b, clusterDNS: 10.96.0.53}]",
        EKS + "nodeGroups: [{name: a, kubeletExtraConfig: {clusterDNS: [10.96.0.53]}}]",
        TALOS + NETWORK + "machine: {kubelet: {clusterDNS: [10.96.0.10], extraArgs: {cluster-dns: 10.96.0.53}}}",
        TALCONFIG + "patches: ['machine: {kubelet: {extraArgs: {cluster-dns: 10.96.0.53}}}']",
        TALCONFIG + "patches: ['[{op: add, path: /machine/kubelet/clusterDNS/0, value: 10.96.0.53}]']",
        KUBEADM + "---\nkind: InitConfiguration\nnodeRegistration: {kubeletExtraArgs: {cluster-dns: 10.96.0.53}}",
        "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n"
        "kubeadmConfigPatches: ['{kind: KubeletConfiguration, clusterDNS: [10.96.0.53]}']",
        capi("KThreesControlPlane", "{kthreesConfigSpec: {agentConfig: {kubeletArgs: [cluster-dns=10.96.0.53]}}}"),
        capi("RKE2ControlPlane", "{agentConfig: {kubelet: {extraArgs: [v=2, --cluster-dns=10.96.0.53]}}}"),
        capi("KubeadmControlPlane", "{}") + workers("other", "10.96.0.54") + workers("c", "10.96.0.53"),
    ],
)
def test_the_dns_address_is_the_kubelets(text):
    assert str(read(text).dns_address) == "10.96.0.53"


def test_talhelpers_patches_overrule_its_fields(tmp_path):
    (tmp_path / "talos").mkdir()
    (tmp_path / "talos/net.yaml").write_text("cluster: {network: {podSubnets: [10.3.0.0/16]}}")
    operation = json.dumps([{"op": "add", "path": "/cluster/network", "value": {"serviceSubnets": ["10.5.0.0/16"]}}])
    settings = {
        "clusterPodNets": ["10.1.0.0/16"],
        "controlPlane": {"patches": [operation, "cluster: {network: {podSubnets: [10.2.0.0/16], dnsDomain: a.test}}"]},
        "patches": ["@./net.yaml"],
    }
    text = TALCONFIG + "".join(f"{key}: {json.dumps(value)}\n" for key, value in settings.items())
    items = parse_objects(text, source=str(tmp_path / "talos/talconfig.yaml"))
    cluster = describe(choose_definition(items, "Talos/home", Location()), items)
    assert (*networks(cluster), cluster.service_domain) == ("10.3.0.0/16", "10.5.0.0/16", "10.5.0.10", "a.test")
    assert (cluster.endpoint, cluster.version) == (Endpoint("192.0.2.5", 6443), "v1.35.1")


@pytest.mark.parametrize(
    ("operations", "pods"),
    [
        ([("replace", "/0", "10.50.0.0/16")], "10.50.0.0/16"),
        ([("add", "/-", "fd00:1::/56")], "10.244.0.0/16,fd00:1::/56"),
        ([("add", "/0", "fd00:1::/56"), ("remove", "/1", None)], "fd00:1::/56"),
        ([("add", "/-", "fd00:1::/56"), ("replace", "", ["10.50.0.0/16"])], "10.50.0.0/16"),
        ([("test", "/0", "10.50.0.0/16")], "10.244.0.0/16"),
    ],
)
def test_a_talhelper_patch_may_edit_one_range_of_a_list(operations, pods):
    patch = [{"op": op, "path": f"/cluster/network/podSubnets{end}", "value": value} for op, end, value in operations]
    assert networks(read(f"{TALCONFIG}patches: ['{json.dumps(patch)}']"))[0] == pods


def test_a_talhelper_patch_may_move_the_endpoint():
    cluster = read(TALCONFIG + """patches: ['cluster: {controlPlane: {endpoint: "https://192.0.2.9:443"}}']""")
    assert cluster.endpoint == Endpoint("192.0.2.9", 443)


def test_a_patch_that_only_an_old_talhelper_applies_makes_the_range_unknown():
    patch = "{cluster: {network: {podSubnets: [10.50.0.0/16]}}}"
    with pytest.raises(GapError, match="only talhelper before 2"):
        _ = read(TALCONFIG + f"controlPlane: {{inlinePatch: {patch}}}").pods
    moved = read(TALCONFIG + f"controlPlane: {{patches: ['{patch}']}}")
    assert networks(moved)[0] == "10.50.0.0/16"
    assert networks(read(TALCONFIG + "worker: {inlinePatch: {machine: {install: {disk: a}}}}"))[0] == "10.244.0.0/16"


def test_a_kubeadm_control_plane_that_states_other_networks_makes_them_unknown():
    plane = "{kubeadmConfigSpec: {clusterConfiguration: {networking: {podSubnet: 10.1.0.0/16, serviceSubnet: %s}}}}"
    network = blocks(["10.1.0.0/16"], ["10.2.0.0/16"])
    assert networks(read(capi("KubeadmControlPlane", plane % "10.2.0.0/16", network)))[1] == "10.2.0.0/16"
    with pytest.raises(GapError, match="serviceSubnet: this differs"):
        _ = read(capi("KubeadmControlPlane", plane % "10.3.0.0/16", network)).services


def test_a_variable_in_talconfig_spoils_only_its_own_fact():
    cluster = read(TALCONFIG.replace("v1.35.1", "${kubernetesVersion}"))
    assert networks(cluster)[0] == "10.244.0.0/16"
    with pytest.raises(KrmError, match="not substituted"):
        _ = cluster.version


def test_a_range_that_the_k3s_control_plane_ignores_is_warned_of():
    cluster = read(capi("KThreesControlPlane", "{}", blocks(["10.45.0.0/16"], ["10.43.0.0/16"])))
    (warning,) = cluster.conflicts
    assert networks(cluster) == IPV4
    assert "pods.cidrBlocks: the control plane ignores this, and uses 10.42.0.0/16" in str(warning)
    advised = "{kthreesConfigSpec: {serverConfig: {clusterCidr: 10.45.0.0/16}}}"
    assert read(capi("KThreesControlPlane", advised, blocks(["10.45.0.0/16"], []))).conflicts == []
    with pytest.raises(GapError, match="is not in the list"):
        _ = read(capi("KThreesControlPlane", "{}").partition("---")[0]).pods


@pytest.mark.parametrize("reference", ["controlPlaneRef", "infrastructureRef"])
def test_the_endpoint_is_read_from_the_object_that_cluster_api_copies_it_from(reference):
    text = capi("VSphereCluster", "{controlPlaneEndpoint: {host: 192.0.2.10, port: 443}}")
    assert read(text.replace("controlPlaneRef", reference)).endpoint == Endpoint("192.0.2.10", 443)


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("KubeadmControlPlane", "{kubeadmConfigSpec: {files: [{content: 'clusterDNS: [10.2.0.53]'}]}}"),
        (
            "KubeadmControlPlane",
            "{kubeadmConfigSpec: {files: [{content: '[{path: /clusterDNS, value: [10.2.0.53]}]'}]}}",
        ),
        ("TalosControlPlane", "{c: {strategicPatches: ['machine: {kubelet: {clusterDNS: [10.2.0.53]}}']}}"),
        ("TalosControlPlane", "{c: {configPatches: [{path: /machine/kubelet/clusterDNS, value: [10.2.0.53]}]}}"),
    ],
)
def test_the_dns_address_is_read_from_a_control_planes_files_and_patches(kind, spec):
    assert networks(read(capi(kind, spec, blocks(["10.1.0.0/16"], ["10.2.0.0/16"]))))[2] == "10.2.0.53"


def test_talos_lets_the_kubelets_extra_config_win():
    patch = "machine: {kubelet: {clusterDNS: [10.96.0.11], extraConfig: {clusterDNS: [10.96.0.53]}}}"
    assert networks(read(TALCONFIG + f"patches: ['{patch}']"))[2] == "10.96.0.53"
    machine = f"{patch}\ncluster: {{network: {{podSubnets: [10.244.0.0/16], serviceSubnets: [10.96.0.0/12]}}}}"
    assert networks(read(machine))[2] == "10.96.0.53"


@pytest.mark.parametrize("address", ["NODE_IP", '"{{ ds.meta_data.local_ipv4 }}"'])
def test_an_address_that_each_node_fills_in_is_not_the_dns_services(address):
    spec = f"{{kubeadmConfigSpec: {{files: [{{content: 'clusterDNS: [{address}]'}}]}}}}"
    assert networks(read(capi("KubeadmControlPlane", spec, blocks(["10.1.0.0/16"], ["10.2.0.0/16"]))))[2] == "10.2.0.10"
