"""Every kind of cluster definition, read into one description."""

import pytest

from krm_sdk import KrmError, Location, parse_objects
from krmkit.definitions import Endpoint, choose_definition, describe, find_definitions, parse_ranges, read_endpoint
from tests.rigs.upstream import upstream, upstream_names


def read(text):
    items = parse_objects(text)
    return describe(choose_definition(items, None, Location()), items)


def summary(cluster):
    ranges = (",".join(map(str, each)) for each in (cluster.pods, cluster.services, cluster.nodes))
    return cluster.name, *ranges, cluster.dns_address and str(cluster.dns_address), cluster.version


CORPUS = {
    "capi-v1beta1": ("my-cluster", "192.168.0.0/16", "10.96.0.0/12", "", "10.96.0.10", "v1.33.0"),
    "capi-v1beta2-ipv6": ("my-cluster", "fd00:100:96::/48", "fd00:100:64::/108", "", "fd00:100:64::a", "v1.37.0-rc.1"),
    "gardener-shoot": ("crazy-botany", "100.96.0.0/11", "100.64.0.0/13", "10.250.0.0/16", "100.64.0.10", None),
    "gardener-shoot-local": ("local", "", "", "10.0.0.0/16", None, None),
    "kyma-runtime": ("runtime-id", "100.64.0.0/12", "100.104.0.0/13", "10.250.0.0/16", "100.104.0.10", "1.28.7"),
    "hostedcluster-agent": ("example", "10.132.0.0/14", "172.31.0.0/16", "", "172.31.0.10", None),
    "kubeadm-init-defaults": ("kubernetes", "", "10.96.0.0/12", "", "10.96.0.10", "1.34.0"),
    "kind": ("not-default", "fd00:10:244::/56", "fd00:10:96::/112", "", "fd00:10:96::a", None),
    "kamaji-dualstack": (
        "k8s-133",
        "10.244.0.0/16,fd00:244::/56",
        "10.96.0.0/16,fd00::/120",
        "",
        "10.96.0.10",
        "v1.35.7",
    ),
    "talos-kubenetworkconfig": ("", "10.244.0.0/16", "10.96.0.0/12", "", "10.96.0.10", None),
}


@pytest.mark.parametrize("name", CORPUS)
def test_upstreams_definitions_are_read(name):
    cluster = read(upstream(f"corpus/clusters/{name}.yaml").read_text())
    assert summary(cluster) == CORPUS[name]
    assert (cluster.service_domain, cluster.endpoint) == ("cluster.local", None)


@pytest.mark.parametrize("name", upstream_names("corpus/kyma/a*.yaml", "corpus/kyma/s*.yaml"))
def test_every_kyma_runtime_states_its_three_ranges(name):
    cluster = read(upstream(name).read_text())
    assert [len(each) for each in (cluster.pods, cluster.services, cluster.nodes)] == [1, 1, 1]


CAPI = "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\n"
SHOOT = "apiVersion: core.gardener.cloud/v1beta1\nkind: Shoot\n"
KYMA = "apiVersion: infrastructuremanager.kyma-project.io/v1\nkind: Runtime\n"
K0S = "apiVersion: k0s.k0sproject.io/v1beta1\nkind: ClusterConfig\n"
KUBEADM = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"
KIND = "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n"
KAMAJI = "apiVersion: kamaji.clastix.io/v1alpha1\nkind: TenantControlPlane\n"
HOSTED = "apiVersion: hypershift.openshift.io/v1beta1\nkind: HostedCluster\n"
TALOS = "version: v1alpha1\ncluster:\n  clusterName: t\n  controlPlane: {endpoint: 'https://t.test:6443'}\n"


@pytest.mark.parametrize(
    ("text", "pods"),
    [
        (KUBEADM + "networking: {podSubnet: 'FD00:0::/56, 10.0.0.0/16'}", "fd00::/56,10.0.0.0/16"),
        (KIND, "10.244.0.0/16"),
        (KIND + "networking: {ipFamily: dual}", "10.244.0.0/16,fd00:10:244::/56"),
        (KAMAJI + "spec: {networkProfile: {podCidr: 10.1.0.0/16}}", "10.1.0.0/16"),
        (K0S + "spec: {network: {dualStack: {enabled: true, IPv6podCIDR: 'fd00::/108'}}}", "10.244.0.0/16,fd00::/108"),
        (K0S + "spec: {network: {podCIDR: 10.1.0.0/16, dualStack: {IPv6podCIDR: 'fd00::/108'}}}", "10.1.0.0/16"),
        (TALOS + "  network: {podSubnets: [10.1.0.0/16]}", "10.1.0.0/16"),
        (TALOS + "---\napiVersion: v1alpha1\nkind: KubeNetworkConfig\npodSubnets: [10.2.0.0/16]", "10.2.0.0/16"),
        (
            SHOOT + "spec: {networking: {pods: 10.1.0.0/16, ipFamilies: [IPv6, IPv4]}}\n"
            "status: {networking: {pods: [10.1.0.0/16, 'fd00::/56']}}",
            "fd00::/56,10.1.0.0/16",
        ),
        (SHOOT + "spec: {networking: {pods: 10.2.0.0/16}}\nstatus: {networking: {pods: [10.1.0.0/16]}}", "10.2.0.0/16"),
    ],
)
def test_each_form_of_the_pod_ranges_is_read(text, pods):
    assert ",".join(map(str, read(text).pods)) == pods


@pytest.mark.parametrize(
    "text",
    [
        SHOOT + "spec: {networking: {pods: 10.1.0.0/16, ipFamilies: [IPv4, IPv6]}}",
        K0S + "spec: {network: {dualStack: {enabled: true}}}",
        KYMA + "spec: {shoot: {networking: {pods: 10.1.0.0/16, dualStack: true}}}",
        KIND + "networking: {ipFamily: dual, podSubnet: 10.1.0.0/16}",
    ],
)
def test_a_dual_stack_cluster_is_never_taken_for_single_stack(text):
    with pytest.raises(KrmError, match="states no IPv6 range for pods"):
        _ = read(text).pods


@pytest.mark.parametrize(
    ("text", "endpoint"),
    [
        (CAPI + "spec: {controlPlaneEndpoint: {host: 'fd00::1', port: 443}}", ("fd00::1", 443)),
        (KUBEADM + "controlPlaneEndpoint: lb.test", ("lb.test", 6443)),
        (KUBEADM + "controlPlaneEndpoint: '[fd00::1]:8443'", ("fd00::1", 8443)),
        (KAMAJI + "spec: {networkProfile: {address: 192.0.2.1, port: 31443}}", ("192.0.2.1", 31443)),
        (HOSTED + "status: {controlPlaneEndpoint: {host: h.test, port: 443}}", ("h.test", 443)),
        (K0S + "spec: {api: {externalAddress: k.test}}", ("k.test", 6443)),
        (TALOS + "---\napiVersion: v1alpha1\nkind: KubeNetworkConfig", ("t.test", 6443)),
        (
            SHOOT + "status: {advertisedAddresses: [{name: service-account-issuer, url: 'https://i.test/x'}, "
            "{name: external, url: 'https://e.test'}]}",
            ("e.test", 443),
        ),
    ],
)
def test_each_form_of_the_endpoint_is_read(text, endpoint):
    assert read(text).endpoint == Endpoint(*endpoint)


@pytest.mark.parametrize("text", ["a b", "h:0", "h:99999", "http://h", "https://h/path", "h\n", "${HOST}"])
def test_a_malformed_endpoint_is_refused(text):
    with pytest.raises(KrmError):
        read_endpoint(text, Location())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *[
            (text, "is not a CIDR range")
            for text in [
                "",
                "10.0.0.0",
                "10.0.0.0/33",
                "10.0.0.0/255.0.0.0",
                "010.0.0.0/8",
                "10.0.0/8",
                "fe80::%eth0/64",
                "10.0.0.0/٨",
            ]
        ],
        ("10.0.0.0/8,fd00::/8", "its own list entry"),
        ("fd00::1/64", "use fd00::/64"),
        ("::ffff:10.0.0.0/104", "use 10.0.0.0/8"),
        ("${PODS}", "not substituted"),
        ("ENC[AES256_GCM,data:x]", "still encrypted"),
    ],
)
def test_a_malformed_range_is_refused_with_its_fix(text, message):
    with pytest.raises(KrmError, match=message):
        parse_ranges([(text, Location())])


def test_a_fault_in_one_fact_leaves_the_others_readable():
    cluster = read(
        CAPI + "metadata: {name: c}\nspec: {topology: {version: 1.30}, clusterNetwork: {pods: {cidrBlocks: [x]}}}"
    )
    assert (cluster.name, cluster.version, cluster.services) == ("c", "1.30", ())
    with pytest.raises(KrmError, match=r"Cluster/c spec.clusterNetwork.pods.cidrBlocks\[0\]"):
        _ = cluster.pods


def test_k0s_puts_dns_second_in_a_tiny_range():
    assert str(read(K0S + "spec: {network: {serviceCIDR: 10.1.0.0/29}}").dns_address) == "10.1.0.2"


def test_a_cluster_of_another_api_group_is_no_definition():
    assert find_definitions(parse_objects("apiVersion: postgresql.cnpg.io/v1\nkind: Cluster\n---\ncluster: x")) == []


def test_a_definition_is_chosen_by_name_namespace_or_earlier_name():
    renamed = "{name: p-d, annotations: {internal.config.kubernetes.io/previousNames: d}}"
    names = ["{name: c, namespace: a}", "{name: c, namespace: b}", renamed]
    items = parse_objects("\n---\n".join(f"{CAPI}metadata: {each}" for each in names))
    assert [choose_definition(items, name, Location()).item for name in ("a/c", "Cluster/b/c", "d")] == items
    for name, message in (
        (None, "Cluster/a/c, Cluster/b/c, Cluster/p-d;"),
        ("c", "fits them all"),
        ("e", "choose one of"),
    ):
        with pytest.raises(KrmError, match=message):
            choose_definition(items, name, Location())
    assert choose_definition([], None, Location()) is None
