"""The addons that krmkit knows, and how each is recognised. A new one is one row here."""

from fnmatch import fnmatchcase

import msgspec

from .kube.workloads import image_name


class Addon(msgspec.Struct, frozen=True):
    name: str
    # A cluster's pods cannot start without its CNI. Multus and the service meshes run on top of one, and are none.
    is_cni: bool
    # The module in `networks.addons` that sets its networks, if it has one.
    module: str = ""
    # The last one or two segments of an image's path, as a glob.
    images: tuple[str, ...] = ()
    config_maps: tuple[str, ...] = ()
    charts: tuple[str, ...] = ()
    # These install it too, but their values are not known.
    other_charts: tuple[str, ...] = ()
    # RKE2 installs these, and gives them the cluster's ranges.
    packaged_charts: tuple[str, ...] = ()
    # Its objects of this kind hold the hint in their text.
    kind: str = ""
    kind_hint: str = ""
    # Where upstream has no chart, several go by one name: whose is meant, and a value that tells it from the others.
    publisher: str = ""
    signature: tuple[str, ...] = ()

    # The names of its settings that hold a range, by which one is noticed in any object. Of two words, the second
    # is a key below the first. A range that is routed may be wider than the pods'.
    pod_settings: tuple[str, ...] = ()
    service_settings: tuple[str, ...] = ()
    routed_settings: tuple[str, ...] = ()

    @property
    def all_charts(self) -> tuple[str, ...]:
        return *self.charts, *self.other_charts, *self.packaged_charts

    @property
    def image_words(self) -> set[str]:
        """The words of which each of the addon's images has one in its path, under any mirror."""
        return {image.strip("*").partition("/")[0] for image in self.images}


ADDONS = [
    Addon(
        "Calico",
        is_cni=True,
        module="calico",
        images=("calico/node",),
        config_maps=("kubernetes-services-endpoint",),
        other_charts=("calico", "canal"),
        kind="IPPool",
        kind_hint="projectcalico",
        pod_settings=("CALICO_IPV4POOL_CIDR", "CALICO_IPV6POOL_CIDR"),
    ),
    Addon(
        "Tigera operator",
        is_cni=True,
        module="tigera",
        charts=("tigera-operator",),
        kind="Installation",
        kind_hint="tigera",
        packaged_charts=("rke2-calico",),
        pod_settings=("ipPools cidr",),
        service_settings=("serviceCIDRs",),
    ),
    Addon(
        "Flannel",
        is_cni=True,
        module="flannel",
        images=("flannel",),
        config_maps=("kube-flannel-cfg", "canal-config"),
        charts=("flannel", "kube-flannel"),
        packaged_charts=("rke2-flannel", "rke2-canal"),
        pod_settings=("net-conf.json Network", "IPv6Network", "podCidr", "podCidrv6"),
    ),
    Addon(
        "Cilium",
        is_cni=True,
        module="cilium",
        images=("cilium", "cilium-envoy", "cilium/operator*", "operator-generic"),
        config_maps=("cilium-config",),
        charts=("cilium",),
        packaged_charts=("rke2-cilium",),
        pod_settings=(
            "cluster-pool-ipv4-cidr",
            "cluster-pool-ipv6-cidr",
            "clusterPoolIPv4PodCIDR",
            "clusterPoolIPv6PodCIDR",
            "clusterPoolIPv4PodCIDRList",
            "clusterPoolIPv6PodCIDRList",
        ),
        routed_settings=(
            "ipv4-native-routing-cidr",
            "ipv6-native-routing-cidr",
            "ipv4NativeRoutingCIDR",
            "ipv6NativeRoutingCIDR",
        ),
    ),
    Addon(
        "Antrea",
        is_cni=True,
        module="antrea",
        images=("antrea-*",),
        config_maps=("antrea-config",),
        charts=("antrea",),
        pod_settings=("clusterCIDRs",),
        service_settings=("serviceCIDR", "serviceCIDRv6"),
    ),
    Addon(
        "kube-router",
        is_cni=True,
        module="kube_router",
        images=("kube-router",),
        other_charts=("kube-router",),
        service_settings=("service-cluster-ip-range",),
    ),
    Addon(
        "kube-ovn",
        is_cni=True,
        module="kube_ovn",
        images=("kube-ovn",),
        charts=("kube-ovn",),
        pod_settings=("default-cidr", "POD_CIDR"),
        service_settings=("SVC_CIDR",),
    ),
    Addon("kube-ovn's v2 chart", is_cni=True, module="kube_ovn_v2", charts=("kube-ovn-v2",)),
    Addon(
        "kindnet",
        is_cni=True,
        module="kindnet",
        images=("kindnetd",),
        other_charts=("kindnet",),
        pod_settings=("POD_SUBNET",),
    ),
    Addon("Weave Net", is_cni=True, images=("weave-kube",), charts=("weave",), pod_settings=("IPALLOC_RANGE",)),
    Addon("Amazon VPC CNI", is_cni=True, images=("amazon-k8s-cni",), charts=("aws-vpc-cni", "amazon-k8s-cni")),
    Addon(
        "kube-proxy",
        is_cni=False,
        module="kube_proxy",
        images=("kube-proxy",),
        config_maps=("kube-proxy",),
        charts=("kube-proxy",),
        publisher="stevehipwell",
        signature=("apiServer", "endpoint"),
        pod_settings=("clusterCIDR", "cluster-cidr"),
    ),
    Addon(
        "CoreDNS",
        is_cni=False,
        module="coredns",
        images=("coredns",),
        config_maps=("coredns",),
        charts=("coredns",),
        packaged_charts=("rke2-coredns",),
        kind="Service",
        kind_hint="dns",
    ),
    Addon(
        "node-local-dns",
        is_cni=False,
        module="node_local_dns",
        images=("k8s-dns-node-cache",),
        charts=("node-local-dns",),
        other_charts=("nodelocaldns",),
        publisher="deliveryhero",
        signature=("config", "dnsServer"),
    ),
    Addon(
        "ip-masq-agent",
        is_cni=False,
        module="ip_masq_agent",
        images=("ip-masq-agent",),
        config_maps=("ip-masq-agent",),
        other_charts=("ip-masq-agent",),
    ),
    Addon(
        "Azure cloud controller",
        is_cni=False,
        module="azure",
        images=("azure-cloud-controller-manager",),
        charts=("cloud-provider-azure",),
    ),
    Addon(
        "Hetzner cloud controller",
        is_cni=False,
        module="hetzner",
        images=("hcloud-cloud-controller-manager",),
        charts=("hcloud-cloud-controller-manager",),
    ),
    Addon("Other cloud controllers", is_cni=False, module="cloud_controller", images=("*cloud-controller-manager",)),
]


def addon_of_chart(chart: str) -> Addon | None:
    return next((addon for addon in ADDONS if chart in addon.all_charts), None)


def is_cni_image(image: str) -> bool:
    """Return whether the image belongs to a CNI, as its agent and its installer do."""
    return any(word in image_name(image) for addon in ADDONS if addon.is_cni for word in addon.image_words)


def addon_of_image(image: str) -> Addon | None:
    # Some registries have no folders, so mirrors write `calico-node` or `mirrored-calico-node`.
    segments = image_name(image).split("/")
    names = [segments[-1], "-".join(segments[-2:])]
    if segments[-1].startswith(("mirrored-", "hardened-")):
        words = segments[-1].split("-")
        names += ["-".join(words[start:]) for start in range(1, len(words))]
    for addon in ADDONS:
        if any(fnmatchcase(name, pattern.replace("/", "-")) for pattern in addon.images for name in names):
            return addon
    return None
