"""Calico through the Tigera operator's Installation."""

from typing import Any

from krm_sdk import KrmError, KubeObject
from krmkit.cluster import Range

from .. import endpoint
from ..editable import Editable, is_opted_out
from ..helm_values import HelmValues
from ..injection import Injection
from ..network import covers, joined, network_in
from .calico import DEFAULT_BLOCK, check_block

NAME = "The Tigera operator"
Pool = dict[str, Any]


def configure_objects(items: list[KubeObject], injection: Injection) -> None:
    for item in items:
        with injection.results.collecting():
            if item.group == "operator.tigera.io":
                injection.found_addon = True
                if not is_opted_out(item):
                    _configure(injection.edit(item).at("spec"), injection)


def configure_values(values: HelmValues, injection: Injection) -> None:
    if values.get("kubernetesServiceEndpoint", "host"):
        endpoint.update_fields(values.at("kubernetesServiceEndpoint"), ("host",), ("port",), NAME, injection)
    installation = values.at("installation")
    if installation.is_on("enabled", default=True):
        if values.is_partial and _assigns_addresses(installation) and not installation.get("calicoNetwork", "ipPools"):
            problem = "pools written here would replace any that the release's other values hold"
            raise KrmError(f"{problem}; move installation.calicoNetwork.ipPools here", installation)
        _configure(installation, injection)


def _configure(spec: Editable, injection: Injection) -> None:
    if spec.get("serviceCIDRs") or spec.get("calicoNetwork", "windowsDataplane") == "HNS":
        spec.set("serviceCIDRs", value=[str(cidr) for cidr in injection.network.ranges("services", NAME)])
    place = spec.at("calicoNetwork", "ipPools")
    # An empty list says that pools are managed elsewhere.
    if not _assigns_addresses(spec) or place.get() == []:
        return
    pools = [pool.get_map() for pool in place.view.each()]
    pods = injection.network.ranges("pods", NAME)
    ranges = {family: [cidr for cidr in pods if cidr.family == family] for family in (4, 6)}
    groups = {family: [pool for pool in pools if _is_for_pods(pool) and _family(pool) == family] for family in (4, 6)}
    for family, other in ((4, 6), (6, 4)):
        if ranges[family] and not groups[family]:
            model = groups[other][0] if groups[other] else _first_pool(spec)
            pool = _pool_like(model, family)
            if len(groups[other]) == 1 and not ranges[other]:
                pools[pools.index(groups[other].pop())] = pool
            else:
                pools.append(pool)
            groups[family].append(pool)
    for family, group in groups.items():
        if len(group) == 1 and not ranges[family]:
            pools.remove(group[0])
        elif len(group) == 1:
            group[0]["cidr"] = str(_only(ranges[family], group[0], place))
        elif group:
            _check_inside(group, pods, place, injection)
    place.set(value=pools)


def _assigns_addresses(spec: Editable) -> bool:
    """On a managed cluster the operator defaults to the provider's own plugin."""
    is_managed = spec.get("kubernetesProvider") in ("EKS", "GKE", "AKS")
    return bool(spec.get("cni", "type", default="" if is_managed else "Calico") == "Calico")


def _is_for_pods(pool: Pool) -> bool:
    return "Workload" in str(pool.get("allowedUses") or "Workload")


def _family(pool: Pool) -> int:
    if network := network_in(pool.get("cidr")):
        return network.version
    return 6 if len(str(pool.get("blockSize", ""))) == 3 else 4


def _first_pool(spec: Editable) -> Pool:
    """A pool defaults to IP-in-IP, which needs BGP."""
    has_no_bgp = spec.get("calicoNetwork", "bgp") == "Disabled" or spec.get("kubernetesProvider") == "EKS"
    return {"encapsulation": "VXLAN"} if has_no_bgp and spec.get("cni", "ipam", "type") != "HostLocal" else {}


def _pool_like(model: Pool, family: int) -> Pool:
    pool = model | {"cidr": ""}
    if "name" in pool:
        pool["name"] = f"default-ipv{family}-ippool"
    if "blockSize" in pool:
        pool["blockSize"] = DEFAULT_BLOCK[family]
    if family == 6 and str(pool.get("encapsulation")).startswith("IPIP"):
        # There is no IP-in-IP for IPv6.
        pool["encapsulation"] = "None"
    return pool


def _only(ranges: list[Range], pool: Pool, at: Editable) -> Range:
    if len(ranges) > 1:
        raise KrmError(f"one pool cannot take the pod ranges {joined(ranges, ' and ')}; write a pool for each", at)
    check_block(ranges[0], pool.get("blockSize") or DEFAULT_BLOCK[ranges[0].family], "blockSize", at)
    return ranges[0]


def _check_inside(group: list[Pool], pods: tuple[Range, ...], at: Editable, injection: Injection) -> None:
    """Several pools of one family are someone's plan for dividing the range."""
    for pool in group:
        network = network_in(pool.get("cidr"))
        if network is None or not any(covers(cidr.network, network) for cidr in pods):
            problem = f"the pool {network or 'with no valid cidr'} is not inside the pod range {joined(pods)}"
            injection.results.error(f"{problem}; move it inside, or keep one pool for each family", at.location)
        else:
            size = pool.get("blockSize") or DEFAULT_BLOCK[network.version]
            check_block(Range(network, at.location), size, "blockSize", at)
