"""A Cluster API Cluster, with what its control plane and its infrastructure object add or overrule."""

import re

from krm_sdk import KubeObject, Result, View
from krmkit.kube import CLUSTER_API
from krmkit.kube.references import Index

from .k3s import DEFAULTS
from .ranges import Ranges, ranges_at
from .readers import (
    Kind,
    Reader,
    dns_flags,
    embedded_dns_addresses,
    field,
    fields,
    kubeadm_dns_addresses,
    ranges_in,
    ranges_or,
)

_K3S, _RKE2 = "KThreesControlPlane", "RKE2ControlPlane"
_NETWORK_FIELDS = "clusterCidr|serviceCidr|clusterDNS|clusterDomain|cluster-dns|podSubnet|serviceSubnet|dnsDomain"
_DNS_WORDS = ("cluster-dns", "clusterDNS")
_K3S_SERVER = "spec.kthreesConfigSpec.serverConfig"


def _flag_or(kubelet_flags: str, setting: str) -> Reader[list[View]]:
    return lambda plane, _: [*dns_flags(field(plane, kubelet_flags)), field(plane, setting)]


# k3s's provider reads nothing of the Cluster's network, and RKE2's only its ranges.
CONTROL_PLANES = {
    _K3S: Kind(
        ranges_in(f"{_K3S_SERVER}.clusterCidr", default=DEFAULTS["pods"][4]),
        ranges_in(f"{_K3S_SERVER}.serviceCidr", default=DEFAULTS["services"][4]),
        domain=fields(f"{_K3S_SERVER}.clusterDomain"),
        dns_addresses=_flag_or("spec.kthreesConfigSpec.agentConfig.kubeletArgs", f"{_K3S_SERVER}.clusterDNS"),
        version=fields("spec.version"),
    ),
    _RKE2: Kind(
        ranges_in(),
        ranges_in(),
        domain=fields("spec.serverConfig.clusterDomain"),
        dns_addresses=_flag_or("spec.agentConfig.kubelet.extraArgs", "spec.serverConfig.clusterDNS"),
        version=fields("spec.version"),
    ),
}


def is_cluster_api(item: KubeObject) -> bool:
    """Whether its API group is Cluster API's own or a provider's."""
    return f".{item.group}".endswith(f".{CLUSTER_API}")


def _referenced(cluster: KubeObject, index: Index, key: str) -> KubeObject | None:
    kind, name, namespace = (cluster.get_str("spec", key, part, default="") for part in ("kind", "name", "namespace"))
    if not kind:
        return None
    # kustomize moves the objects, but not the namespace in such a reference.
    found = index.referenced_by(cluster, kind, name, namespace) or index.referenced_by(cluster, kind, name)
    return found[0] if found else None


def _control_plane_kind(cluster: KubeObject) -> str | None:
    return cluster.get_str("spec", "controlPlaneRef", "kind")


def _own_server(cluster: KubeObject, index: Index) -> KubeObject | None:
    """The control plane, if it is of a kind that has network settings of its own."""
    return _referenced(cluster, index, "controlPlaneRef") if _control_plane_kind(cluster) in CONTROL_PLANES else None


def _ranges(purpose: str) -> Reader[Ranges]:
    def read(cluster: KubeObject, index: Index) -> Ranges:
        kind = _control_plane_kind(cluster)
        if kind == _K3S and (plane := _own_server(cluster, index)):
            ranges: Ranges = getattr(CONTROL_PLANES[_K3S], purpose)(plane, index)
            return ranges
        blocks = cluster.at("spec", "clusterNetwork", purpose, "cidrBlocks")
        return ranges_or(blocks, DEFAULTS[purpose][4] if kind == _RKE2 else "")

    return read


def _domain(cluster: KubeObject, index: Index) -> list[View]:
    if plane := _own_server(cluster, index):
        return CONTROL_PLANES[plane.kind].domain(plane, index)
    return [field(cluster, "spec.clusterNetwork.serviceDomain")]


def _dns_addresses(cluster: KubeObject, index: Index) -> list[View]:
    """The control plane's, then the workers'."""
    found: list[View] = []
    if (plane := _referenced(cluster, index, "controlPlaneRef")) and plane.kind in CONTROL_PLANES:
        found += CONTROL_PLANES[plane.kind].dns_addresses(plane, index)
    elif plane and plane.may_contain(*_DNS_WORDS):
        found += _kubeadm_dns_addresses(plane.at("spec", "kubeadmConfigSpec")) + embedded_dns_addresses(plane)
    if any(template.may_contain(*_DNS_WORDS) for template in index.of_kind("KubeadmConfigTemplate")):
        for workers in index.of_kind("MachineDeployment"):
            if workers.namespace == cluster.namespace and workers.get("spec", "clusterName") in cluster.names:
                name = field(workers, "spec.template.spec.bootstrap.configRef.name").get_str(default="")
                for template in index.referenced_by(workers, "KubeadmConfigTemplate", name):
                    found += _kubeadm_dns_addresses(field(template, "spec.template.spec"))
                    found += embedded_dns_addresses(template)
    return found


def _kubeadm_dns_addresses(config: View) -> list[View]:
    return kubeadm_dns_addresses([config.at("initConfiguration"), config.at("joinConfiguration")])


def _version(cluster: KubeObject, index: Index) -> list[View]:
    plane = _referenced(cluster, index, "controlPlaneRef")
    return [field(cluster, "spec.topology.version"), *([field(plane, "spec.version")] if plane else [])]


def _endpoint(cluster: KubeObject, index: Index) -> list[View]:
    """Cluster API copies it to the Cluster from the infrastructure object or the control plane."""
    for key in ("", "infrastructureRef", "controlPlaneRef"):
        holder = _referenced(cluster, index, key) if key else cluster
        if holder and holder.get("spec", "controlPlaneEndpoint", "host"):
            return [holder.at("spec", "controlPlaneEndpoint", part) for part in ("host", "port")]
    return []


def _kubeadm_conflicts(cluster: KubeObject, index: Index) -> list[Result]:
    """In v1beta1, the Cluster's networks are only the defaults of the control plane's. v1beta2 drops these fields."""
    plane = _referenced(cluster, index, "controlPlaneRef")
    if plane is None or not plane.may_contain("Subnet", "dnsDomain"):
        return []
    networking = field(plane, "spec.kubeadmConfigSpec.clusterConfiguration.networking")
    used = {
        "podSubnet": ",".join(map(str, _ranges("pods")(cluster, index))),
        "serviceSubnet": ",".join(map(str, _ranges("services")(cluster, index))),
        "dnsDomain": _domain(cluster, index)[0].get() or "cluster.local",
    }
    fix = "state it in the Cluster's spec.clusterNetwork, and remove it here"
    return [
        Result("warning", f"this may overrule the Cluster, whose value addons get; {fix}", networking.at(key).location)
        for key, value in used.items()
        if networking.get_str(key, default="").replace(" ", "") not in ("", value)
    ]


def _conflicts(cluster: KubeObject, index: Index) -> list[Result]:
    if (plane := _own_server(cluster, index)) is None:
        return _kubeadm_conflicts(cluster, index)
    network = cluster.at("spec", "clusterNetwork")
    (domain,) = _domain(cluster, index)
    pairs = [(network.at("serviceDomain"), network.get("serviceDomain"), domain.get() or "cluster.local")]
    for purpose in ("pods", "services"):
        blocks = network.at(purpose, "cidrBlocks")
        stated, used = (",".join(map(str, found)) for found in (ranges_at(blocks), _ranges(purpose)(cluster, index)))
        pairs.append((blocks, stated, used))
    fix = f"set it in the serverConfig of {plane.location}, or write the same here"
    return [
        Result("warning", f"the control plane ignores this, and uses {used}; {fix}", place.location)
        for place, stated, used in pairs
        if stated and stated != used
    ]


def _unread(cluster: KubeObject, index: Index) -> list[Result]:
    topology = cluster.at("spec", "topology")
    name = topology.get_str("classRef", "name") or topology.get_str("class")
    for cluster_class in index.find("ClusterClass", name, None) if name else ():
        for patch in cluster_class.find("spec.patches.*.definitions.*.jsonPatches.*"):
            # One that copies the Cluster's own networks changes nothing.
            if re.search(_NETWORK_FIELDS, text := patch.to_yaml()) and "builtin.cluster.network" not in text:
                problem = "this patch may change the cluster's networks, and is not applied here"
                return [Result("warning", f"{problem}; take its value from builtin.cluster.network", patch.location)]
    if (kind := _control_plane_kind(cluster)) not in CONTROL_PLANES or _own_server(cluster, index):
        return []
    problem = f"this {kind} may overrule the cluster's networks, and is not in the list; list it"
    return [Result("warning", problem, cluster.at("spec", "controlPlaneRef").location)]


CLUSTER = Kind(
    _ranges("pods"),
    _ranges("services"),
    domain=_domain,
    dns_addresses=_dns_addresses,
    version=_version,
    endpoint=_endpoint,
    conflicts=_conflicts,
    unread=_unread,
    is_on_management=True,
)
