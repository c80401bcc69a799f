"""A Cluster API Cluster, with what its control plane and its infrastructure object add or overrule."""

import re

from krm_sdk import KubeObject, Result, View
from krmkit.kube import CLUSTER_API
from krmkit.kube.references import Index
from krmkit.model.gap import GapError

from .k3s import DEFAULTS
from .parts import unread
from .ranges import Ranges, ranges_at
from .readers import Kind, Reader, dns_flags, embedded_dns_addresses, field, fields, kubeadm_flags, ranges_in, ranges_or

_K3S, _RKE2 = "KThreesControlPlane", "RKE2ControlPlane"
# By fact: the name of the field that sets it in kubeadm's configuration, and in a k3s or RKE2 control plane.
_FIELDS = {
    "pods": ("podSubnet", "clusterCidr"),
    "services": ("serviceSubnet", "serviceCidr"),
    "domain": ("dnsDomain", "clusterDomain"),
    "dns": ("cluster-dns", "clusterDNS"),
}
_BOOTSTRAP_KINDS = ("KubeadmConfigTemplate", "KubeadmConfig", "TalosConfigTemplate")
_K3S_SERVER = "spec.kthreesConfigSpec.serverConfig"


def _flag_or(kubelet_flags: str, setting: str) -> Reader[list[list[View]]]:
    return lambda plane, _: [[*dns_flags(field(plane, kubelet_flags)), field(plane, setting)]]


# k3s's provider reads nothing of the Cluster's network, and RKE2's only its ranges.
CONTROL_PLANES = {
    _K3S: Kind(
        ranges_in(f"{_K3S_SERVER}.clusterCidr", default=DEFAULTS["pods"][4]),
        ranges_in(f"{_K3S_SERVER}.serviceCidr", default=DEFAULTS["services"][4]),
        domain=fields(f"{_K3S_SERVER}.clusterDomain"),
        kubelets=_flag_or("spec.kthreesConfigSpec.agentConfig.kubeletArgs", f"{_K3S_SERVER}.clusterDNS"),
        version=fields("spec.version"),
    ),
    _RKE2: Kind(
        ranges_in(),
        ranges_in(),
        domain=fields("spec.serverConfig.clusterDomain"),
        kubelets=_flag_or("spec.agentConfig.kubelet.extraArgs", "spec.serverConfig.clusterDNS"),
        version=fields("spec.version"),
    ),
}


def is_cluster_api(item: KubeObject) -> bool:
    """Return whether the object's API group is Cluster API's own or a provider's."""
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
    """Return the cluster's control plane, if its kind has network settings of its own."""
    return _referenced(cluster, index, "controlPlaneRef") if _control_plane_kind(cluster) in CONTROL_PLANES else None


def _require_read(cluster: KubeObject, index: Index, fact: str) -> None:
    """Raise GapError if a control plane that is not listed, or the ClusterClass, could set the fact."""
    kind = _control_plane_kind(cluster)
    if (kind == _K3S or (kind == _RKE2 and fact in ("domain", "dns"))) and not _own_server(cluster, index):
        problem = f"this {kind} may overrule the cluster's networks, and is not in the list; list it"
        raise GapError(problem, cluster.at("spec", "controlPlaneRef"))
    topology = cluster.at("spec", "topology")
    name = topology.get_str("classRef", "name") or topology.get_str("class")
    for cluster_class in index.find("ClusterClass", name, None) if name else ():
        for patch in cluster_class.find("spec.patches.*.definitions.*.jsonPatches.*"):
            # One that copies the Cluster's own networks changes nothing.
            if re.search("|".join(_FIELDS[fact]), text := patch.to_yaml()) and "builtin.cluster.network" not in text:
                raise unread(patch, "a ClusterClass is not applied here", "take its value from builtin.cluster.network")
        for reference in cluster_class.walk():
            if reference.field_path[-1] in ("ref", "templateRef") and reference.is_map():
                kind, name = (reference.get_str(key, default="") for key in ("kind", "name"))
                for template in index.referenced_by(cluster_class, kind, name):
                    if template.may_contain(*_FIELDS[fact]):
                        raise unread(template, "a ClusterClass is not applied here", "remove the setting")


def _require_no_conflict(cluster: KubeObject, index: Index, fact: str, value: object) -> None:
    """Raise GapError if kubeadm's setting differs from the Cluster's: only v1beta1's controllers obey it."""
    plane, key = _referenced(cluster, index, "controlPlaneRef"), _FIELDS[fact][0]
    if plane and plane.may_contain(key):
        place = field(plane, f"spec.kubeadmConfigSpec.clusterConfiguration.networking.{key}")
        if place.get_str(default="").replace(" ", "") not in ("", value):
            problem = "this differs from the Cluster, and the release of Cluster API decides which of them holds"
            raise GapError(problem, place, advice="state it only in the Cluster's spec.clusterNetwork")


def _ranges(purpose: str) -> Reader[Ranges]:
    def read(cluster: KubeObject, index: Index) -> Ranges:
        _require_read(cluster, index, purpose)
        kind = _control_plane_kind(cluster)
        if kind == _K3S and (plane := _own_server(cluster, index)):
            ranges: Ranges = getattr(CONTROL_PLANES[_K3S], purpose)(plane, index)
            return ranges
        blocks = field(cluster, f"spec.clusterNetwork.{purpose}.cidrBlocks")
        ranges = ranges_or(blocks, DEFAULTS[purpose][4] if kind == _RKE2 else "")
        _require_no_conflict(cluster, index, purpose, ",".join(map(str, ranges)))
        return ranges

    return read


def _domain(cluster: KubeObject, index: Index) -> list[View]:
    _require_read(cluster, index, "domain")
    if plane := _own_server(cluster, index):
        return CONTROL_PLANES[plane.kind].domain(plane, index)
    place = field(cluster, "spec.clusterNetwork.serviceDomain")
    _require_no_conflict(cluster, index, "domain", place.get() or "cluster.local")
    return [place]


def _kubelets(cluster: KubeObject, index: Index) -> list[list[View]]:
    """Return the groups of kubelets: the control plane's, then the workers'."""
    _require_read(cluster, index, "dns")
    plane = _referenced(cluster, index, "controlPlaneRef")
    if plane and plane.kind in CONTROL_PLANES:
        return CONTROL_PLANES[plane.kind].kubelets(plane, index)
    groups = _bootstrapped(plane, "spec.kubeadmConfigSpec") if plane else []
    # A fleet has many workers, and most say nothing of DNS.
    words = (*_FIELDS["dns"], "kubeletconfiguration")
    if any(groups) or any(item.may_contain(*words) for kind in _BOOTSTRAP_KINDS for item in index.of_kind(kind)):
        for workers in (*index.of_kind("MachineDeployment"), *index.of_kind("MachinePool")):
            if workers.namespace == cluster.namespace and workers.get("spec", "clusterName") in cluster.names:
                reference = field(workers, "spec.template.spec.bootstrap.configRef")
                kind = reference.get_str("kind", default="KubeadmConfigTemplate")
                for config in index.referenced_by(workers, kind, reference.get_str("name", default="")):
                    groups += _bootstrapped(config, "spec.template.spec" if kind.endswith("Template") else "spec")
    return groups


def _bootstrapped(item: KubeObject, path: str) -> list[list[View]]:
    """Return the groups of kubelets that a control plane or a bootstrap config sets up. A flag overrules a file."""
    if not item.may_contain(*_FIELDS["dns"], "kubeletconfiguration"):
        return [[]]
    config = field(item, path)
    for file in config.each("files"):
        if "kubeletconfiguration" in file.get_str("path", default="") and (
            file.has("contentFrom") or file.has("encoding")
        ):
            raise unread(file, "this patch of the kubelet's config is encoded or in a Secret")
    files = embedded_dns_addresses(item)
    flags = (kubeadm_flags(config.at(key)) for key in ("initConfiguration", "joinConfiguration"))
    return [[place, *files] for places in flags for place in places if place.get()] or [files]


def _version(cluster: KubeObject, index: Index) -> list[View]:
    plane = _referenced(cluster, index, "controlPlaneRef")
    return [field(cluster, "spec.topology.version"), *([field(plane, "spec.version")] if plane else [])]


def _endpoint(cluster: KubeObject, index: Index) -> list[View]:
    """Return the endpoint's fields in the Cluster, or else in its infrastructure object or control plane."""
    for key in ("", "infrastructureRef", "controlPlaneRef"):
        holder = _referenced(cluster, index, key) if key else cluster
        if holder and holder.get("spec", "controlPlaneEndpoint", "host"):
            return [holder.at("spec", "controlPlaneEndpoint", part) for part in ("host", "port")]
    return []


def _conflicts(cluster: KubeObject, index: Index) -> list[Result]:
    if (plane := _own_server(cluster, index)) is None:
        return []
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


CLUSTER = Kind(
    _ranges("pods"),
    _ranges("services"),
    domain=_domain,
    kubelets=_kubelets,
    version=_version,
    endpoint=_endpoint,
    conflicts=_conflicts,
    is_on_management=True,
)
