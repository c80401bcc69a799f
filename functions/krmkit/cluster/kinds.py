"""Where each kind of cluster definition states its facts. A new kind is one row of `KINDS`."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, View

from .addresses import Endpoint, read_endpoint, require_final
from .ranges import Ranges, parse_ranges, ranges_at

Items = Sequence[KubeObject]
RangeReader = Callable[[KubeObject], Ranges]
EndpointReader = Callable[[KubeObject, Items], Endpoint | None]
VersionReader = Callable[[KubeObject, Items], str | None]


def field(item: View, path: str) -> View:
    return item.at(*path.split("."))


def text_at(item: View, path: str) -> str | None:
    """A scalar as it is written, so that the version 1.30 is not the number 1.3."""
    place = field(item, path)
    if not path or place.get() is None:
        return None
    text = place.leaves()[0].text if isinstance(place.get(), int | float) else place.get_str(default="")
    require_final(text, place.location)
    return text or None


def ranges_in(*paths: str, default: str = "") -> RangeReader:
    """The first of these fields that is set."""

    def read(item: KubeObject) -> Ranges:
        for path in paths:
            if found := ranges_at(field(item, path)):
                return found
        return parse_ranges((text, field(item, paths[0]).location) for text in default.split())

    return read


def _endpoint(host: str, port: str = "") -> EndpointReader:
    def read(item: KubeObject, _: Items) -> Endpoint | None:
        text = text_at(item, host)
        if text is None:
            return None
        number = text_at(item, port) or "0"
        if not re.fullmatch("[0-9]{1,5}", number):
            raise KrmError("expected a port number, such as 6443", field(item, port))
        return read_endpoint(text, field(item, host).location, int(number) or 6443)

    return read


def _version(path: str) -> VersionReader:
    return lambda item, _: text_at(item, path)


class Kind(NamedTuple):
    pods: RangeReader
    services: RangeReader
    nodes: RangeReader = ranges_in()
    # Dotted paths. `name` is for kinds that need no metadata.name, and `alias` is a second name.
    name: str = ""
    alias: str = ""
    domain: str = ""
    dns_addresses: str = ""
    endpoint: EndpointReader = _endpoint("")
    version: VersionReader = _version("")


def _capi_version(item: KubeObject, items: Items) -> str | None:
    if version := text_at(item, "spec.topology.version"):
        return version
    reference = item.at("spec", "controlPlaneRef")
    kind, name = reference.get_str("kind"), reference.get_str("name")
    namespace = reference.get_str("namespace") or item.namespace
    for other in items:
        if other.kind == kind and name in other.names and other.namespace in ("", namespace, item.namespace):
            return text_at(other, "spec.version")
    return None


def _of_families(ranges: Ranges, families: list[int], role: str, at: View) -> Ranges:
    """A provider may assign IPv6 ranges later; without them, addons would quietly come out single-stack."""
    for family in families:
        if ranges and all(cidr.family != family for cidr in ranges):
            problem = f"the cluster has IPv{family}, but states no IPv{family} range for {role}"
            raise KrmError(f"{problem}; list all its ranges in the step's spec.{role}", at)
    return tuple(sorted(ranges, key=lambda each: families[:1] != [each.family])) if families else ranges


def _shoot_ranges(role: str) -> RangeReader:
    def read(item: KubeObject) -> Ranges:
        wanted = ranges_at(item.at("spec", "networking", role))
        actual = ranges_at(item.at("status", "networking", role))
        # The status adds what the provider assigned, but is stale once the spec has moved on.
        if not {cidr.network for cidr in wanted} <= {cidr.network for cidr in actual}:
            actual = wanted + tuple(cidr for cidr in actual if cidr.family != wanted[0].family)
        families = item.at("spec", "networking", "ipFamilies")
        numbers = [6 if name == "IPv6" else 4 for name in families.get_list()]
        return actual if role == "nodes" else _of_families(actual, numbers, role, families)

    return read


def _shoot_endpoint(item: KubeObject, items: Items) -> Endpoint | None:
    # The list also holds the service account issuer. Nodes use the internal name.
    addresses = {address.get_str("name"): address for address in item.each("status", "advertisedAddresses")}
    chosen = next((addresses[name] for name in ("internal", "external", "unmanaged") if name in addresses), None)
    url = None if chosen is None else text_at(chosen, "url")
    return read_endpoint(url, chosen.at("url").location) if chosen and url else None


def _kyma_ranges(role: str) -> RangeReader:
    def read(item: KubeObject) -> Ranges:
        networking = field(item, "spec.shoot.networking")
        families = [4, 6] if networking.get_bool("dualStack") else []
        return _of_families(ranges_at(networking.at(role)), families, role, networking.at("dualStack"))

    return read


def _kind_ranges(key: str, role: str, ipv4: str, ipv6: str) -> RangeReader:
    defaults = {"ipv4": ipv4, "ipv6": ipv6, "dual": f"{ipv4} {ipv6}"}

    def read(item: KubeObject) -> Ranges:
        place = item.at("networking", "ipFamily")
        family = place.get_str() or "ipv4"
        if family not in defaults:
            raise KrmError("expected ipv4, ipv6 or dual", place)
        ranges = ranges_in(f"networking.{key}", default=defaults[family])(item)
        _of_families(ranges, {"ipv6": [6], "dual": [4, 6]}.get(family, []), role, place)
        return ranges

    return read


def _k0s_ranges(key: str, role: str, default: str) -> RangeReader:
    def read(item: KubeObject) -> Ranges:
        ranges = ranges_in(f"spec.network.{key}", default=default)(item)
        dual = field(item, "spec.network.dualStack")
        if not dual.get_bool("enabled"):
            return ranges
        families = [6, 4] if text_at(item, "spec.network.primaryAddressFamily") == "IPv6" else [4, 6]
        return _of_families(ranges + ranges_at(dual.at("IPv6" + key)), families, role, dual)

    return read


def _talos_endpoint(item: KubeObject, items: Items) -> Endpoint | None:
    """A KubeNetworkConfig is one document of a machine's file; the endpoint is in another."""
    for other in items:
        if other.source == item.source and is_talos_machine(other):
            return _endpoint("cluster.controlPlane.endpoint")(other, items)
    return None


def is_talos_machine(item: KubeObject) -> bool:
    """Talos's main document has no kind."""
    if item.kind or item.api_version or not isinstance(cluster := item.get("cluster"), dict):
        return False
    return "network" in cluster or "controlPlane" in cluster


TALOS_MACHINE = Kind(
    ranges_in("cluster.network.podSubnets"),
    ranges_in("cluster.network.serviceSubnets"),
    name="cluster.clusterName",
    domain="cluster.network.dnsDomain",
    endpoint=_endpoint("cluster.controlPlane.endpoint"),
)

# By kind and API group: kind and Cluster API both have a `Cluster`.
KINDS = {
    ("Cluster", "cluster.x-k8s.io"): Kind(
        ranges_in("spec.clusterNetwork.pods.cidrBlocks"),
        ranges_in("spec.clusterNetwork.services.cidrBlocks"),
        domain="spec.clusterNetwork.serviceDomain",
        endpoint=_endpoint("spec.controlPlaneEndpoint.host", "spec.controlPlaneEndpoint.port"),
        version=_capi_version,
    ),
    ("Shoot", "core.gardener.cloud"): Kind(
        _shoot_ranges("pods"),
        _shoot_ranges("services"),
        _shoot_ranges("nodes"),
        endpoint=_shoot_endpoint,
        version=_version("spec.kubernetes.version"),
    ),
    ("Runtime", "infrastructuremanager.kyma-project.io"): Kind(
        _kyma_ranges("pods"),
        _kyma_ranges("services"),
        ranges_in("spec.shoot.networking.nodes"),
        alias="spec.shoot.name",
        version=_version("spec.shoot.kubernetes.version"),
    ),
    ("HostedCluster", "hypershift.openshift.io"): Kind(
        ranges_in("spec.networking.clusterNetwork"),
        ranges_in("spec.networking.serviceNetwork"),
        ranges_in("spec.networking.machineNetwork"),
        endpoint=_endpoint("status.controlPlaneEndpoint.host", "status.controlPlaneEndpoint.port"),
    ),
    ("ClusterConfiguration", "kubeadm.k8s.io"): Kind(
        ranges_in("networking.podSubnet"),
        ranges_in("networking.serviceSubnet", default="10.96.0.0/12"),
        name="clusterName",
        domain="networking.dnsDomain",
        endpoint=_endpoint("controlPlaneEndpoint"),
        version=_version("kubernetesVersion"),
    ),
    ("Cluster", "kind.x-k8s.io"): Kind(
        _kind_ranges("podSubnet", "pods", "10.244.0.0/16", "fd00:10:244::/56"),
        _kind_ranges("serviceSubnet", "services", "10.96.0.0/16", "fd00:10:96::/112"),
        name="name",
    ),
    ("TenantControlPlane", "kamaji.clastix.io"): Kind(
        ranges_in("spec.networkProfile.podCidrs", "spec.networkProfile.podCidr"),
        ranges_in("spec.networkProfile.serviceCidrs", "spec.networkProfile.serviceCidr"),
        domain="spec.networkProfile.clusterDomain",
        dns_addresses="spec.networkProfile.dnsServiceIPs",
        endpoint=_endpoint("spec.networkProfile.address", "spec.networkProfile.port"),
        version=_version("spec.kubernetes.version"),
    ),
    ("ClusterConfig", "k0s.k0sproject.io"): Kind(
        _k0s_ranges("podCIDR", "pods", "10.244.0.0/16"),
        _k0s_ranges("serviceCIDR", "services", "10.96.0.0/12"),
        domain="spec.network.clusterDomain",
        endpoint=_endpoint("spec.api.externalAddress", "spec.api.port"),
    ),
    ("KubeNetworkConfig", ""): Kind(
        ranges_in("podSubnets"),
        ranges_in("serviceSubnets"),
        domain="dnsDomain",
        endpoint=_talos_endpoint,
    ),
}


def kind_of(item: KubeObject) -> Kind | None:
    name = item.kind
    if name:
        return KINDS.get((name, item.group))
    return TALOS_MACHINE if is_talos_machine(item) else None
