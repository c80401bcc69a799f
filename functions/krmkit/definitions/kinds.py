"""Where each kind of cluster definition states its facts. A new kind is one row of `KINDS`."""

import os
import re
from functools import cache

from krm_sdk import KrmError, KubeObject, View
from krmkit.kube import CLUSTER_API
from krmkit.kube.references import Index
from krmkit.model.gap import GapError

from . import cluster_api, k3s, talos
from .addresses import is_unrendered
from .parts import documents_in, unread
from .ranges import Ranges, ranges_at
from .readers import (
    Kind,
    Reader,
    all_kubelets,
    block_sizes_in,
    field,
    fields,
    found_at,
    kubeadm_flags,
    ranges_in,
    ranges_or,
    same_file,
    text_of,
)

_NODE_CONFIGS = ("InitConfiguration", "JoinConfiguration")


def _of_families(ranges: Ranges, families: list[int], purpose: str, at: View) -> Ranges:
    """Return the ranges, primary family first. Raise GapError if a family has none: a provider may assign it later."""
    for family in families:
        if ranges and all(cidr.family != family for cidr in ranges):
            problem = f"the cluster has IPv{family}, but states no IPv{family} range for {purpose}"
            raise GapError(problem, at, advice="list all its ranges")
    return tuple(sorted(ranges, key=lambda each: families[:1] != [each.family])) if families else ranges


def _shoot_ranges(purpose: str) -> Reader[Ranges]:
    def read(item: KubeObject, _: Index) -> Ranges:
        wanted = ranges_at(item.at("spec", "networking", purpose))
        actual = ranges_at(item.at("status", "networking", purpose))
        # The status adds what the provider assigned, but is stale once the spec has moved on.
        if not {cidr.network for cidr in wanted} <= {cidr.network for cidr in actual}:
            actual = wanted + tuple(cidr for cidr in actual if cidr.family != wanted[0].family)
        families = item.at("spec", "networking", "ipFamilies")
        numbers = [6 if name == "IPv6" else 4 for name in families.get_list()]
        return actual if purpose == "nodes" else _of_families(actual, numbers, purpose, families)

    return read


def _shoot_endpoint(item: KubeObject, _: Index) -> list[View]:
    # The list also holds the service account issuer. Nodes use the internal name.
    addresses = {address.get_str("name"): address for address in item.each("status", "advertisedAddresses")}
    return [addresses[name].at("url") for name in ("internal", "external", "unmanaged") if name in addresses][:1]


def _kyma_ranges(purpose: str) -> Reader[Ranges]:
    def read(item: KubeObject, _: Index) -> Ranges:
        networking = field(item, "spec.shoot.networking")
        families = [4, 6] if networking.get_bool("dualStack") else []
        return _of_families(ranges_at(networking.at(purpose)), families, purpose, networking.at("dualStack"))

    return read


def _kind_ranges(key: str, purpose: str, ipv4: str, ipv6: str) -> Reader[Ranges]:
    defaults = {"ipv4": ipv4, "ipv6": ipv6, "dual": f"{ipv4} {ipv6}"}

    def read(item: KubeObject, _: Index) -> Ranges:
        place = field(item, "networking.ipFamily")
        family = text_of(place) or "ipv4"
        if family not in defaults:
            raise KrmError("expected ipv4, ipv6 or dual", place)
        ranges = ranges_or([*_kind_networking(item, key), item.at("networking", key)][0], defaults[family])
        _of_families(ranges, {"ipv6": [6], "dual": [4, 6]}.get(family, []), purpose, place)
        return ranges

    return read


def _k0s_ranges(key: str, purpose: str, default: str) -> Reader[Ranges]:
    def read(item: KubeObject, _: Index) -> Ranges:
        ranges = ranges_or(field(item, f"spec.network.{key}"), default)
        dual = field(item, "spec.network.dualStack")
        if not (text_of(field(dual, "enabled")) and dual.get_bool("enabled")):
            return ranges
        families = [6, 4] if text_of(field(item, "spec.network.primaryAddressFamily")) == "IPv6" else [4, 6]
        return _of_families(ranges + ranges_at(dual.at("IPv6" + key)), families, purpose, dual)

    return read


def _kubeadm_groups(documents: list[View]) -> list[list[View]]:
    """Return a group of kubelets for each init or join configuration. A flag overrules the kubelet's file."""
    files = [one.at("clusterDNS") for one in reversed(documents) if one.get("kind") == "KubeletConfiguration"]
    groups = []
    for config in (one for one in documents if one.get("kind") in _NODE_CONFIGS):
        flags = [place for place in kubeadm_flags(config) if place.get()]
        if not flags and (folder := field(config, "patches.directory")).get():
            raise unread(folder, "kubeadm's patches are on the node", "add cluster-dns to kubeletExtraArgs")
        groups.append(flags + files)
    return groups or [files]


def _kubeadm_kubelets(item: KubeObject, index: Index) -> list[list[View]]:
    kinds = (*_NODE_CONFIGS, "KubeletConfiguration")
    return _kubeadm_groups([config for kind in kinds for config in same_file(item, index, kind)])


def _kubeadm_addresses(item: KubeObject, index: Index) -> list[View]:
    configs = (config for kind in _NODE_CONFIGS for config in same_file(item, index, kind))
    paths = ("localAPIEndpoint.advertiseAddress", "controlPlane.localAPIEndpoint.advertiseAddress")
    return [place for config in configs for place in found_at(config, *paths)]


def kind_patches(holders: list[View], word: str) -> list[View]:
    """Return the merge patches of kubeadm's configuration that `word` matches."""
    for patch in (patch for holder in holders for patch in holder.each("kubeadmConfigPatchesJSON6902")):
        if re.search(word, patch.to_yaml()):
            raise unread(patch, "kind's JSON patches are not applied here", "move it to kubeadmConfigPatches")
    found = []
    for patch in (patch for holder in holders for patch in holder.each("kubeadmConfigPatches")):
        text = patch.get_str(default="")
        if documents_in(text, str(patch.location), word, patch.location) and re.search(word, text):
            found.append(patch.embedded())
    return found


def _kind_networking(item: KubeObject, key: str) -> list[View]:
    """Return where patches overrule a key of `networking`, the last first."""
    places = (field(patch, f"networking.{key}") for patch in kind_patches([item, *item.each("nodes")[:1]], key))
    return [place for place in places if place.get()][::-1]


def _kind_kubelets(item: KubeObject, _: Index) -> list[list[View]]:
    nodes = [[item, node] for node in item.each("nodes")] or [[item]]
    return [group for holders in nodes for group in _kubeadm_groups(kind_patches(holders, "clusterDNS|cluster-dns"))]


def _k0s_kubelets(item: KubeObject, _: Index) -> list[list[View]]:
    """Return a group of kubelets for each worker profile. A worker that names none gets `default`."""
    profiles = {one.get("name"): [field(one, "values.clusterDNS")] for one in item.each("spec", "workerProfiles")}
    return [profiles.pop("default", []), *profiles.values()]


def _eks_kubelets(item: KubeObject, _: Index) -> list[list[View]]:
    groups = item.each("nodeGroups") + item.each("managedNodeGroups")
    for script in (group.at("overrideBootstrapCommand") for group in groups):
        if re.search("dns-cluster-ip|cluster-dns|clusterDNS", script.get_str(default="")):
            raise unread(script, "it names the kubelet's DNS address in a script", "state it in clusterDNS")
    return [[field(group, path) for path in ("kubeletExtraConfig.clusterDNS", "clusterDNS")] for group in groups]


def _eks_vpc(item: KubeObject, _: Index) -> Ranges:
    """Return the VPC's range. eksctl's default holds only for a VPC that it creates."""
    exists = field(item, "vpc.id").get() or item.get("vpc", "subnets")
    return ranges_or(item.at("vpc", "cidr"), "" if exists else "192.168.0.0/16")


def _eks_services(item: KubeObject, index: Index) -> Ranges:
    """Return the service range. EKS assigns an IPv6 one itself, or picks the IPv4 default that is clear of the VPC."""
    network = item.at("kubernetesNetworkConfig")
    if (text_of(field(network, "ipFamily")) or "").lower() == "ipv6":
        return ranges_at(network.at("serviceIPv6CIDR"))
    if stated := ranges_at(network.at("serviceIPv4CIDR")):
        return stated
    defaults = ["172.20.0.0/16" if str(vpc).startswith("10.") else "10.100.0.0/16" for vpc in _eks_vpc(item, index)]
    return ranges_or(network.at("serviceIPv4CIDR"), "".join(defaults[:1]))


def _openshift_node_count(item: KubeObject, _: Index) -> int:
    counts = (place.get() for place in found_at(item, "controlPlane.replicas", "compute.*.replicas"))
    return sum(count for count in counts if isinstance(count, int))


def _openshift_block_sizes(item: KubeObject, _: Index) -> dict[int, int]:
    entries = (entry for entry in found_at(item, "networking.clusterNetwork.*") if entry.get("hostPrefix"))
    sizes = [(6 if ":" in str(entry.get("cidr")) else 4, entry.get_int("hostPrefix", default=0)) for entry in entries]
    # Of several ranges of one family, the smallest blocks count.
    return dict(sorted(sizes))


def _openshift_addresses(item: KubeObject, _: Index) -> list[View]:
    platforms = [item.at("platform", name) for name in item.keys("platform") if item.is_map("platform", name)]
    return [platform.at(key) for platform in platforms for key in ("apiVIP", "apiVIPs", "ingressVIP", "ingressVIPs")]


_OPENSHIFT = Kind(
    ranges_in("networking.clusterNetwork", "networking.clusterNetworks", default="10.128.0.0/14"),
    ranges_in("networking.serviceNetwork", "networking.serviceCIDR", default="172.30.0.0/16"),
    ranges_in("networking.machineNetwork", "networking.machineCIDR"),
    addresses=_openshift_addresses,
    node_count=_openshift_node_count,
    block_sizes=_openshift_block_sizes,
    tool="OpenShift",
    recognises=lambda item: item.has("baseDomain") and (item.has("platform") or item.has("networking")),
)
# By kind and API group: kind and Cluster API both have a `Cluster`.
KINDS = {
    ("Cluster", CLUSTER_API): cluster_api.CLUSTER,
    ("Shoot", "core.gardener.cloud"): Kind(
        _shoot_ranges("pods"),
        _shoot_ranges("services"),
        _shoot_ranges("nodes"),
        endpoint=_shoot_endpoint,
        version=fields("spec.kubernetes.version"),
    ),
    ("Runtime", "infrastructuremanager.kyma-project.io"): Kind(
        _kyma_ranges("pods"),
        _kyma_ranges("services"),
        ranges_in("spec.shoot.networking.nodes"),
        alias="spec.shoot.name",
        version=fields("spec.shoot.kubernetes.version"),
        is_on_management=True,
    ),
    ("HostedCluster", "hypershift.openshift.io"): Kind(
        ranges_in("spec.networking.clusterNetwork"),
        ranges_in("spec.networking.serviceNetwork"),
        ranges_in("spec.networking.machineNetwork"),
        endpoint=fields("status.controlPlaneEndpoint.host", "status.controlPlaneEndpoint.port"),
        is_on_management=True,
    ),
    ("ClusterConfiguration", "kubeadm.k8s.io"): Kind(
        ranges_in("networking.podSubnet"),
        ranges_in("networking.serviceSubnet", default="10.96.0.0/12"),
        name="clusterName",
        domain=fields("networking.dnsDomain"),
        kubelets=_kubeadm_kubelets,
        addresses=_kubeadm_addresses,
        endpoint=fields("controlPlaneEndpoint"),
        version=fields("kubernetesVersion"),
    ),
    ("Cluster", "kind.x-k8s.io"): Kind(
        _kind_ranges("podSubnet", "pods", "10.244.0.0/16", "fd00:10:244::/56"),
        _kind_ranges("serviceSubnet", "services", "10.96.0.0/16", "fd00:10:96::/112"),
        name="name",
        domain=lambda item, _: _kind_networking(item, "dnsDomain"),
        kubelets=_kind_kubelets,
        node_count=lambda item, _: len(item.each("nodes")),
        block_sizes=lambda item, _: block_sizes_in([item.to_yaml()]),
    ),
    ("TenantControlPlane", "kamaji.clastix.io"): Kind(
        ranges_in("spec.networkProfile.podCidrs", "spec.networkProfile.podCidr"),
        ranges_in("spec.networkProfile.serviceCidrs", "spec.networkProfile.serviceCidr"),
        domain=fields("spec.networkProfile.clusterDomain"),
        kubelets=all_kubelets("spec.networkProfile.dnsServiceIPs"),
        endpoint=fields("spec.networkProfile.address", "spec.networkProfile.port"),
        is_on_management=True,
        version=fields("spec.kubernetes.version"),
    ),
    ("ClusterConfig", "k0s.k0sproject.io"): Kind(
        _k0s_ranges("podCIDR", "pods", "10.244.0.0/16"),
        _k0s_ranges("serviceCIDR", "services", "10.96.0.0/12"),
        domain=fields("spec.network.clusterDomain"),
        endpoint=fields("spec.api.externalAddress", "spec.api.port"),
        kubelets=_k0s_kubelets,
        addresses=lambda item, _: found_at(item, "spec.api.address"),
        dns_offset=lambda services: 2 if services.num_addresses <= 8 else 10,
    ),
    ("ClusterConfig", "eksctl.io"): Kind(
        # Only the CNI knows whether pods take the VPC's addresses or an overlay's.
        ranges_in(),
        _eks_services,
        _eks_vpc,
        kubelets=_eks_kubelets,
        version=fields("metadata.version"),
        has_flat_network=True,
    ),
    ("KubeNetworkConfig", ""): talos.NETWORK_CONFIG,
}


@cache
def _tool_files() -> dict[tuple[str, str], tuple[Kind, ...]]:
    """Return the kinds of tools' own files, by their kind and API version. Most have neither."""
    from . import ansible, talos_tools

    return {
        ("", ""): (talos.MACHINE, talos_tools.TOPF, talos.TALHELPER, k3s.SERVER_CONFIG, ansible.K3S_ROLE),
        ("Cluster", ""): (talos_tools.OMNI,),
        ("", "v1"): (_OPENSHIFT,),
    }


def looks_like_definition(path: str, data: bytes) -> bool:
    """Return whether a file that does not parse is named or worded like a definition, and is no template."""
    if not path.endswith((".yaml", ".yml", ".json")):
        return False
    text = re.sub(r"(?m)^[ \t]*#.*", "", data.decode(errors="replace"))
    if is_unrendered(text):
        return False
    if os.path.basename(path).startswith(("talconfig.", "topf.", "install-config.")):
        return True
    top = dict(re.findall(r"""(?m)^([\w-]+)\+?:[ \t]*["']?([\w./-]*)""", text))
    # The documents of a file are not told apart, so a kind may go with any of its API groups.
    kinds, versions = (re.findall(rf"""(?m)^{key}:[ \t]*["']?([\w./-]+)""", text) for key in ("kind", "apiVersion"))
    if any((kind, version.rpartition("/")[0]) in KINDS for kind in kinds for version in versions):
        return True
    is_machine = top.get("version") == "v1alpha1" and "machine" in top and "cluster" in top
    return is_machine or (not kinds and not top.keys().isdisjoint((*talos.OWN_KEYS, *k3s.SERVER_FLAGS)))


def management_groups() -> tuple[str, ...]:
    """Return the API groups of the definitions that are applied to a management cluster."""
    return tuple(group for (_, group), kind in KINDS.items() if kind.is_on_management)


def kind_of(item: KubeObject) -> Kind | None:
    if not (item.kind and item.api_version) and (files := _tool_files().get((item.kind, item.api_version))):
        return next((kind for kind in files if kind.recognises(item)), None)
    return KINDS.get((item.kind, item.group))
