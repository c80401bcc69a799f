"""Every addon, with all that must change in it for each family mix, written from upstream's documentation."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from unittest.mock import ANY

import pytest

from tests.inject_cidrs.harness import DNS4, DNS6, POD4, POD6, SVC4, SVC6, config_map, dump, obj, workload
from tests.rigs.tools import REPOSITORY
from tests.rigs.upstream import upstream

ENDPOINT = {"KUBERNETES_SERVICE_HOST": "api.example.com", "KUBERNETES_SERVICE_PORT": "8443"}


@dataclass(frozen=True)
class Case:
    name: str
    addon: str
    source: Callable
    expected: Callable
    spec: dict = field(default_factory=dict)


def stand_in(name, *edits):
    """Reads our own small version of an upstream file. Each edit is a pattern and its replacement."""
    return lambda: _edited(REPOSITORY / f"testdata/addons/{name}.yaml", edits)


def corpus(name, *edits):
    """The same for the upstream file itself."""
    return lambda: _edited(upstream(f"corpus/{name}.yaml"), edits)


def _edited(path, edits):
    text = path.read_text()
    for old, new in edits:
        text, count = re.subn(old, new, text, count=1)
        assert count, old
    return text


every_origin = pytest.mark.parametrize("origin", [stand_in, corpus], ids=["own", "upstream"])


def calico(mix):
    return mix.when(
        v4={"CALICO_IPV4POOL_CIDR": POD4},
        v6={"CALICO_IPV6POOL_CIDR": POD6, "CALICO_IPV6POOL_NAT_OUTGOING": "true", "IP6": "autodetect"}
        | {"FELIX_IPV6SUPPORT": "true", "assign_ipv6": "true"},
        only6={"CALICO_IPV4POOL_CIDR": "none", "IP": "none", "assign_ipv4": "false", "CALICO_ROUTER_ID": "hash"},
    )


def flannel(mix):
    return mix.when(
        v4={"Network": POD4}, v6={"EnableIPv6": True, "IPv6Network": POD6}, only6={"EnableIPv4": False, "Network": None}
    )


def tigera(mix):
    rest = {"encapsulation": "VXLANCrossSubnet", "natOutgoing": "Enabled", "nodeSelector": "all()"}
    pools = {
        4: {"name": "default-ipv4-ippool", "blockSize": 26, "cidr": POD4, **rest},
        6: {"name": "default-ipv6-ippool", "blockSize": 122, "cidr": POD6, **rest},
    }
    return {"ipPools": [pools[family] for family in sorted(mix.families)]}


UNDERLAY = {"underlay-protocol": "ipv6"}


def cilium(mix):
    return mix.when(
        v4={"cluster-pool-ipv4-cidr": POD4},
        v6={"enable-ipv6": "true", "cluster-pool-ipv6-cidr": POD6, "cluster-pool-ipv6-mask-size": "64"},
        only6={"enable-ipv4": "false", "cluster-pool-ipv4-cidr": None},
    )


def cilium_native(mix):
    """Its IPv4 native-routing CIDR, 10.0.0.0/8, holds the pods, and stays."""
    if mix.families == (4,):
        return ENDPOINT | cilium(mix) | {"enable-ipv6": "false", "cluster-pool-ipv6-cidr": None}
    return ENDPOINT | {k: v for k, v in cilium(mix).items() if k != "enable-ipv6"} | {"ipv6-native-routing-cidr": POD6}


def antrea(mix):
    return {"clusterCIDRs": mix.pick(POD4, POD6)} | mix.when(v4={"serviceCIDR": SVC4}, v6={"serviceCIDRv6": SVC6})


def kube_router(mix):
    return {"--service-cluster-ip-range": mix.join(SVC4, SVC6)} | mix.when(
        v6={"--enable-ipv6": "true"}, only6={"--enable-ipv4": "false", "--router-id": "generate"}
    )


def ipv4_first(mix, ipv4, ipv6):
    return ",".join({4: ipv4, 6: ipv6}[family] for family in sorted(mix.families))


def kube_ovn(mix):
    return {
        "--default-cidr": ipv4_first(mix, POD4, POD6),
        "--default-gateway": ipv4_first(mix, "10.32.0.1", "fd00:10:32::1"),
        "--service-cluster-ip-range": ipv4_first(mix, SVC4, SVC6),
    } | mix.when(v6={"--node-switch-cidr": ipv4_first(mix, "100.64.0.0/16", "fd00:100:64::/112")})


def dns_service(mix):
    addresses = mix.pick(DNS4, DNS6)
    return {"clusterIP": addresses[0]} | mix.when(dual={"clusterIPs": addresses, "ipFamilyPolicy": "PreferDualStack"})


class Text:
    """Equal to a text that holds all these lines."""

    def __init__(self, *lines):
        self.lines = lines

    def __eq__(self, text):
        return set(self.lines) <= {line.strip() for line in text.splitlines()}

    def __repr__(self):
        return f"Text{self.lines}"


def node_local_dns(mix):
    dns = mix.pick(DNS4, DNS6)[0]
    local, health = mix.pick(("169.254.20.10", "169.254.20.10:8080"), ("fd69:254:20::10", "[fd69:254:20::10]:8080"))[0]
    kept = ["forward . __PILLAR__CLUSTER__DNS__ {", "forward . __PILLAR__UPSTREAM__SERVERS__"]
    corefile = Text("cluster.local:53 {", f"bind {local} {dns}", f"health {health}", *kept)
    return {"Corefile": corefile, "-localip": f"{local},{dns}", "host": local}


def ip_masq_agent(origin):
    config = config_map(
        "ip-masq-agent", {"config": origin("net/ip-masq-agent-config")()}, meta={"namespace": "kube-system"}
    )
    return origin("net/ip-masq-agent")() + "---\n" + dump(config)


KUBE_PROXY = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: proxy}
data:
  config.conf: |-
    apiVersion: kubeproxy.config.k8s.io/v1alpha1
    clusterCIDR: ""
    kind: KubeProxyConfiguration
    mode: ""
  kubeconfig.conf: |-
    clusters:
    - cluster:
        server: https://192.0.2.1:6443
      name: default
---
""" + dump(
    workload(
        "registry.k8s.io/kube-proxy:v1.34.0", mounts="proxy", command=["kube-proxy", "--config=/config/config.conf"]
    )
)


def cluster_cidr(mix):
    return {"--cluster-cidr": mix.join(POD4, POD6)}


def nothing(mix):
    return {}


def own(*objects):
    return lambda: dump(*objects)


def cases_from(origin):
    return [
        Case("calico", "Calico", origin("cni/calico"), calico),
        Case("canal", "Flannel", origin("cni/canal"), flannel),
        Case("flannel", "Flannel", origin("cni/flannel"), flannel),
        Case("tigera", "Tigera operator", origin("cni/tigera-custom-resources"), tigera),
        Case(
            "tigera-services",
            "Tigera operator",
            origin(
                "cni/tigera-custom-resources", ("  calicoNetwork:", "  serviceCIDRs: [10.96.0.0/12]\n  calicoNetwork:")
            ),
            lambda mix: tigera(mix) | {"serviceCIDRs": mix.pick(SVC4, SVC6)},
        ),
        Case("tigera-operator", "Tigera operator", origin("cni/tigera-operator"), nothing),
        Case("cilium", "Cilium", origin("cni/cilium"), lambda mix: cilium(mix) | mix.when(only6=UNDERLAY)),
        Case("cilium-native", "Cilium", origin("cni/cilium-dualstack-native-kpr"), cilium_native),
        Case(
            "cilium-made-native",
            "Cilium",
            origin("cni/cilium", ('routing-mode: "tunnel"', 'routing-mode: "native"')),
            lambda mix: (
                cilium(mix) | mix.when(v4={"ipv4-native-routing-cidr": POD4}, v6={"ipv6-native-routing-cidr": POD6})
            ),
        ),
        Case(
            "cilium-ipam-kubernetes",
            "Cilium",
            origin("cni/cilium-ipam-kubernetes"),
            lambda mix: mix.when(v6={"enable-ipv6": "true"}, only6={"enable-ipv4": "false"} | UNDERLAY),
        ),
        Case("antrea", "Antrea", origin("cni/antrea"), nothing),
        Case(
            "antrea-ipam-no-proxy",
            "Antrea",
            origin(
                "cni/antrea",
                ("enableNodeIPAM: false\n", "enableNodeIPAM: true\n"),
                (r"(antreaProxy:\n(?: *#.*\n)* *enable:) true", r"\1 false"),
            ),
            lambda mix: antrea(mix) | {"checksum/config": ANY},
        ),
        Case("kube-router", "kube-router", origin("cni/kubeadm-kuberouter"), kube_router),
        Case(
            "kube-router-generic",
            "kube-router",
            origin("cni/generic-kuberouter-all-features"),
            lambda mix: (
                kube_router(mix)
                | {"kubeconfig": Text(f'clusterCIDR: "{mix.join(POD4, POD6)}"', "server: https://api.example.com:8443")}
            ),
        ),
        Case("kube-ovn", "kube-ovn", origin("cni/kube-ovn"), kube_ovn),
        Case("kindnet", "kindnet", origin("cni/kindnet-capi"), lambda mix: {"POD_SUBNET": mix.join(POD4, POD6)}),
        Case("coredns", "CoreDNS", origin("net/coredns-helm"), dns_service),
        Case(
            "coredns-domain",
            "CoreDNS",
            origin("net/coredns-helm"),
            lambda mix: (
                dns_service(mix)
                | {"Corefile": Text("kubernetes c1.example in-addr.arpa ip6.arpa {"), "checksum/config": ANY}
            ),
            {"serviceDomain": "c1.example"},
        ),
        Case("node-local-dns", "node-local-dns", origin("net/nodelocaldns"), node_local_dns),
        Case(
            "ip-masq-agent",
            "ip-masq-agent",
            lambda: ip_masq_agent(origin),
            lambda mix: mix.when(
                v6={
                    "nonMasqueradeCIDRs": ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", POD6, SVC6],
                    "--enable-ipv6": "true",
                }
            ),
        ),
        Case("azure", "Azure cloud controller", origin("ccm/azure"), cluster_cidr),
        Case("azure-node-manager", "Azure cloud controller", origin("ccm/azure-node-manager"), nothing),
        Case("hcloud-networks", "Hetzner cloud controller", origin("ccm/hcloud-networks"), cluster_cidr),
        Case("hcloud", "Hetzner cloud controller", origin("ccm/hcloud"), nothing),
        Case("aws", "Other cloud controllers", origin("ccm/aws/aws-cloud-controller-manager-daemonset"), nothing),
        Case("openstack", "Other cloud controllers", origin("ccm/openstack-ds"), nothing),
    ]


MANIFESTS = [
    *cases_from(stand_in),
    Case(
        "calico-endpoint",
        "Calico",
        own(config_map("kubernetes-services-endpoint", {"KUBERNETES_SERVICE_HOST": "<host>"})),
        lambda mix: ENDPOINT,
    ),
    Case(
        "kube-proxy",
        "kube-proxy",
        lambda: KUBE_PROXY,
        lambda mix: {"clusterCIDR": mix.join(POD4, POD6), "server": "https://api.example.com:8443"},
    ),
    Case("kube-proxy-flags", "kube-proxy", own(workload("kube-proxy", command=["kube-proxy"])), cluster_cidr),
    Case(
        "gcp",
        "Other cloud controllers",
        own(workload("gcp/cloud-controller-manager:v1", args=["--cluster-cidr=10.0.0.0/8"])),
        cluster_cidr,
    ),
]
# The second opinion: the same settings must change in upstream's own files.
UPSTREAM = [replace(case, name=f"upstream-{case.name}") for case in cases_from(corpus)]


@dataclass(frozen=True)
class Chart:
    """`expected` gives the values to add or replace, by dotted path."""

    chart: str
    addon: str
    values: dict
    expected: Callable
    spec: dict = field(default_factory=dict)


def cilium_values(mix):
    pool = "ipam.operator.clusterPool"
    return mix.when(
        v4={pool + "IPv4PodCIDRList": [POD4]},
        v6={pool + "IPv6PodCIDRList": [POD6], pool + "IPv6MaskSize": 64, "ipv6.enabled": True},
        only6={"ipv4.enabled": False},
    )


def kube_ovn_values(mix):
    stack = {(4,): "ipv4", (6,): "ipv6"}.get(mix.families, "dual_stack")
    return mix.when(v6={"networking.NET_STACK": stack}) | {
        f"{stack}.POD_CIDR": ipv4_first(mix, POD4, POD6),
        f"{stack}.POD_GATEWAY": ipv4_first(mix, "10.32.0.1", "fd00:10:32::1"),
        f"{stack}.SVC_CIDR": ipv4_first(mix, SVC4, SVC6),
    }


def under(prefix, values):
    return {f"{prefix}.{key}": value for key, value in values.items()}


def servers(domain):
    return [{"plugins": [{"name": "errors"}, {"name": "kubernetes", "parameters": f"{domain} in-addr.arpa"}]}]


def flannel_values(mix):
    return mix.when(v4={"podCidr": POD4}, v6={"podCidrv6": POD6}, only6={"podCidr": ""})


CHARTS = [
    Chart("flannel", "Flannel", {}, flannel_values),
    Chart("cilium", "Cilium", {}, lambda mix: cilium_values(mix) | mix.when(only6={"underlayProtocol": "ipv6"})),
    Chart(
        "cilium",
        "Cilium",
        {"routingMode": "native", "kubeProxyReplacement": True},
        lambda mix: (
            cilium_values(mix)
            | {"k8sServiceHost": "api.example.com", "k8sServicePort": "8443"}
            | mix.when(v4={"ipv4NativeRoutingCIDR": POD4}, v6={"ipv6NativeRoutingCIDR": POD6})
        ),
    ),
    Chart(
        "tigera-operator",
        "Tigera operator",
        {"installation": {"serviceCIDRs": ["10.96.0.0/12"]}, "kubernetesServiceEndpoint": {"host": "old"}},
        lambda mix: {
            "installation.calicoNetwork.ipPools": [{"cidr": each} for each in ipv4_first(mix, POD4, POD6).split(",")],
            "installation.serviceCIDRs": mix.pick(SVC4, SVC6),
            "kubernetesServiceEndpoint": {"host": "api.example.com", "port": "8443"},
        },
    ),
    Chart("antrea", "Antrea", {"trafficEncapMode": "encap"}, nothing),
    Chart(
        "antrea",
        "Antrea",
        {"nodeIPAM": {"enable": True}, "antreaProxy": {"enable": False}},
        lambda mix: under("nodeIPAM", antrea(mix)) | mix.when(v4={"serviceCIDR": SVC4}, v6={"serviceCIDRv6": SVC6}),
    ),
    Chart("kube-ovn", "kube-ovn", {}, kube_ovn_values),
    Chart(
        "kube-ovn-v2",
        "kube-ovn's v2 chart",
        {},
        lambda mix: under(
            "networking",
            mix.when(
                v4={"pods.cidr.v4": POD4, "pods.gateways.v4": "10.32.0.1", "services.cidr.v4": SVC4},
                v6={"pods.cidr.v6": POD6, "pods.gateways.v6": "fd00:10:32::1", "services.cidr.v6": SVC6},
                only6={"stack": "IPv6"},
                dual={"stack": "Dual"},
            ),
        ),
    ),
    Chart(
        "kube-proxy",
        "kube-proxy",
        {"apiServer": {"endpoint": "https://old"}},
        lambda mix: {"config.clusterCIDR": mix.join(POD4, POD6), "apiServer.endpoint": "https://api.example.com:8443"},
    ),
    Chart(
        "node-local-dns",
        "node-local-dns",
        {"config": {"dnsServer": "172.20.0.10"}},
        lambda mix: (
            {"config.dnsServer": mix.pick(DNS4, DNS6)[0], "config.dnsDomain": "c1.example"}
            | ({"config.localDns": "fd69:254:20::10"} if mix.families[0] == 6 else {})
        ),
        {"serviceDomain": "c1.example"},
    ),
    Chart(
        "coredns",
        "CoreDNS",
        {"servers": servers("cluster.local")},
        lambda mix: under("service", dns_service(mix)) | {"servers": servers("c1.example")},
        {"serviceDomain": "c1.example"},
    ),
    Chart("coredns", "CoreDNS", {"isClusterService": False}, nothing),
    Chart(
        "cloud-provider-azure",
        "Azure cloud controller",
        {},
        lambda mix: {"cloudControllerManager.clusterCIDR": mix.join(POD4, POD6)},
    ),
    Chart(
        "hcloud-cloud-controller-manager",
        "Hetzner cloud controller",
        {"networking": {"enabled": True}},
        lambda mix: {"networking.clusterCIDR": mix.join(POD4, POD6)},
    ),
    Chart("hcloud-cloud-controller-manager", "Hetzner cloud controller", {"replicaCount": 2}, nothing),
]


def flux(chart, values=None, **more):
    source = {"kind": "HelmRepository", "name": "charts"}
    spec = {"interval": "1h", "chart": {"spec": {"chart": chart, "sourceRef": source}}, **more}
    return obj("helm.toolkit.fluxcd.io/v2", "HelmRelease", "r", spec=spec | ({"values": values} if values else {}))


def argo(chart, **helm):
    source = {"repoURL": "https://charts.example.com", "chart": chart, "helm": helm}
    spec = {"project": "default", "destination": {"name": "c1"}, "source": source}
    return obj("argoproj.io/v1alpha1", "Application", "r", spec=spec)


def chart_proxy(chart, values=None, selector=None):
    spec = {"clusterSelector": selector or {}, "repoURL": "https://charts.example.com", "chartName": chart}
    spec |= {"valuesTemplate": dump(values)} if values else {}
    return obj("addons.cluster.x-k8s.io/v1alpha1", "HelmChartProxy", "r", spec=spec)
