"""kube-ovn. It wants IPv4 first in every pair, whatever the cluster's order."""

from krm_sdk import KrmError
from krmkit.definitions import Network, Range

from ..container import Container
from ..editable import Editable
from ..injection import Injection
from ..network import Purpose, covers, joined, network_in

NAME = "kube-ovn"
# The subnet between nodes and pods, which is not the node range. These are its chart's defaults.
_JOIN = "100.64.0.0/16,fd00:100:64::/112"


def configure(container: Container, injection: Injection) -> None:
    is_controller = container.runs("start-controller.sh") or container.flag("default-cidr") is not None
    if is_controller or container.runs("start-cniserver.sh") or container.flag("service-cluster-ip-range") is not None:
        container.set_flag(
            "service-cluster-ip-range", joined(ipv4_first("services", injection)), default="10.96.0.0/12"
        )
    if not is_controller:
        return
    pods = ipv4_first("pods", injection)
    join = join_subnets(container.flag("node-switch-cidr"), pods, "--node-switch-cidr", container.fields, injection)
    old_pods, old_gateway = container.flag("default-cidr"), container.flag("default-gateway")
    container.set_flag("default-cidr", joined(pods))
    # Without one, the controller works it out.
    if old_gateway:
        container.set_flag("default-gateway", gateways(old_gateway, old_pods, pods))
    container.set_flag("node-switch-cidr", join, default="100.64.0.0/16")


def configure_values(values: Editable, injection: Injection) -> None:
    pods = ipv4_first("pods", injection)
    stack = "dual_stack" if len(pods) == 2 else f"ipv{pods[0].family}"
    section = values.at(stack)
    join = join_subnets(section.get("JOIN_CIDR"), pods, f"{stack}.JOIN_CIDR", section, injection)
    new_gateways = gateways(section.get("POD_GATEWAY"), section.get("POD_CIDR"), pods)
    values.set("networking", "NET_STACK", value=stack, default="ipv4")
    section.set("POD_CIDR", value=joined(pods))
    section.set("POD_GATEWAY", value=new_gateways)
    section.set("SVC_CIDR", value=joined(ipv4_first("services", injection)))
    if section.get("JOIN_CIDR"):
        section.set("JOIN_CIDR", value=join)


def ipv4_first(purpose: Purpose, injection: Injection) -> list[Range]:
    return sorted(injection.network.one_per_family(purpose, NAME).values(), key=lambda each: each.family)


def _by_family(text: object) -> dict[int, Network]:
    return {network.version: network for network in map(network_in, str(text).split(",")) if network}


def gateways(old: object, old_pods: object, pods: list[Range]) -> str:
    """Return each pod range's gateway: its first address, unless the user chose another that is still inside."""
    found = []
    for pool in pods:
        if pool.network.num_addresses < 4:
            fix = f"use a /{pool.network.max_prefixlen - 2} or larger"
            raise KrmError(f"{pool} is too small for kube-ovn's gateway and a pod", pool.location, advice=fix)
        gateway, before = _by_family(old).get(pool.family), _by_family(old_pods).get(pool.family)
        was_first = gateway and before and int(gateway[0]) == int(before[0]) + 1
        found.append(gateway[0] if gateway and covers(pool.network, gateway) and not was_first else pool.network[1])
    return joined(found)


def join_subnets(old: object, pods: list[Range], setting: str, at: Editable, injection: Injection) -> str:
    known = _by_family(_JOIN) | _by_family(old)
    subnets = [known[pool.family] for pool in pods]
    for subnet in subnets:
        for purpose, cidr in injection.network.overlapping(subnet):
            problem = f"kube-ovn reserves {subnet} for its join subnet, which overlaps the {purpose} range {cidr}"
            injection.conflict(problem, at.location, advice=f"set {setting} to a range that is free")
    return joined(subnets)
