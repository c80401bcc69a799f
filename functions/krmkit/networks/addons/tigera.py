"""Calico through the Tigera operator's Installation."""

from typing import Any

from krm_sdk import KrmError, KubeObject
from krmkit.definitions import Range
from krmkit.known_addons import Addon
from krmkit.networks import endpoint

from ..editable import Editable
from ..helm_values import HelmValues
from ..injection import Injection
from ..network import covers, joined, network_in
from .calico import DEFAULT_BLOCK, allows_workloads, check_block

NAME = "The Tigera operator"


def configure_objects(items: list[KubeObject], addon: Addon, injection: Injection) -> None:
    for item in items:
        with injection.collecting():
            if item.group == "operator.tigera.io" and injection.takes(item, addon):
                _configure(injection.edit(item).at("spec"), injection)


def configure_values(values: HelmValues, injection: Injection) -> None:
    if values.get("kubernetesServiceEndpoint", "host"):
        endpoint.update_fields(values.at("kubernetesServiceEndpoint"), "host", "port", NAME, injection)
    installation = values.at("installation")
    if installation.is_on("enabled", default=True):
        if (
            values.is_partial
            and not values.only_stated
            and _assigns_addresses(installation)
            and not installation.get("calicoNetwork", "ipPools")
        ):
            problem = "pools written here would replace any that the release's other values hold"
            raise KrmError(problem, installation, advice="move installation.calicoNetwork.ipPools here")
        _configure(installation, injection)


def _configure(spec: Editable, injection: Injection) -> None:
    if spec.get("serviceCIDRs") or spec.get("calicoNetwork", "windowsDataplane") == "HNS":
        spec.set("serviceCIDRs", value=[str(cidr) for cidr in injection.network.ranges("services", NAME)])
    place = spec.at("calicoNetwork", "ipPools")
    # An empty list says that pools are managed elsewhere.
    if not _assigns_addresses(spec) or place.get() == []:
        return
    pods = injection.network.ranges("pods", NAME)
    ranges = {family: [cidr for cidr in pods if cidr.family == family] for family in (4, 6)}
    for family, other in ((4, 6), (6, 4)):
        if ranges[family] and not _pools(place, family):
            models = _pools(place, other)
            changed = _changes_for(models[0], family) if models else _first_pool(spec)
            changed["cidr"] = str(_only(ranges[family], DEFAULT_BLOCK[family], place))
            if len(models) == 1 and not ranges[other]:
                for key, value in changed.items():
                    models[0].set(key, value=value)
            else:
                copied = {key: models[0].at(key).view for key in models[0].get()} if models else {}
                place.append(value=copied | changed)
    for family in (4, 6):
        group = _pools(place, family)
        if len(group) == 1 and not ranges[family]:
            group[0].remove()
        elif len(group) == 1:
            group[0].set("cidr", value=str(_only(ranges[family], _block_size(group[0], family), place)))
        else:
            _check_inside(group, pods, injection)


def _assigns_addresses(spec: Editable) -> bool:
    """Return whether Calico gives pods their addresses. On a managed cluster the default is the provider's CNI."""
    is_managed = spec.get("kubernetesProvider") in ("EKS", "GKE", "AKS")
    return bool(spec.get("cni", "type", default="" if is_managed else "Calico") == "Calico")


def _pools(place: Editable, family: int) -> list[Editable]:
    """Return the pools that give pods addresses of this family."""
    return [pool for pool in place.each() if allows_workloads(pool) and _family(pool) == family]


def _family(pool: Editable) -> int:
    if not isinstance(pool.get(), dict):
        raise KrmError("expected a pool, with a cidr", pool)
    if network := network_in(pool.get("cidr")):
        return network.version
    return 6 if len(str(pool.get("blockSize", default=""))) == 3 else 4


def _block_size(pool: Editable, family: int) -> int:
    return pool.number("blockSize", default=DEFAULT_BLOCK[family])


def _first_pool(spec: Editable) -> dict[str, Any]:
    """Return the settings of a new pool. Its default, IP-in-IP, needs BGP."""
    has_no_bgp = spec.get("calicoNetwork", "bgp") == "Disabled" or spec.get("kubernetesProvider") == "EKS"
    return {"encapsulation": "VXLAN"} if has_no_bgp and spec.get("cni", "ipam", "type") != "HostLocal" else {}


def _changes_for(model: Editable, family: int) -> dict[str, Any]:
    """Return the settings in which a new pool must differ from one of the other family."""
    changed: dict[str, Any] = {}
    if model.get("name") is not None:
        changed["name"] = f"default-ipv{family}-ippool"
    if model.get("blockSize") is not None:
        changed["blockSize"] = DEFAULT_BLOCK[family]
    if family == 6 and str(model.get("encapsulation")).startswith("IPIP"):
        # There is no IP-in-IP for IPv6.
        changed["encapsulation"] = "None"
    return changed


def _only(ranges: list[Range], block_size: int, at: Editable) -> Range:
    if len(ranges) > 1:
        raise KrmError(
            f"one pool cannot take the pod ranges {joined(ranges, ' and ')}", at, advice="write a pool for each"
        )
    check_block(ranges[0], block_size, "blockSize", at)
    return ranges[0]


def _check_inside(group: list[Editable], pods: tuple[Range, ...], injection: Injection) -> None:
    """Check that several pools of one family lie in the pod range. They are the user's plan, and are not edited."""
    for pool in group:
        network, at = network_in(pool.get("cidr")), pool.at("cidr")
        if network is None or not any(covers(cidr.network, network) for cidr in pods):
            problem = f"the pool {network or 'with no valid cidr'} is not inside the pod range {joined(pods)}"
            injection.conflict(problem, at.location, advice="move it inside, or keep one pool for each family")
        else:
            check_block(Range(network, at.location), _block_size(pool, network.version), "blockSize", pool)
