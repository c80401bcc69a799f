"""kube-ovn's second chart, which has a value for each family where the first has a pair."""

from ..editable import Editable
from ..injection import Injection
from ..network import joined
from .kube_ovn import gateways, ipv4_first, join_subnets


def configure_values(values: Editable, injection: Injection) -> None:
    networking = values.at("networking")

    def old(*path: str) -> str:
        return joined(networking.get(*path, key, default="") for key in ("v4", "v6"))

    pods = ipv4_first("pods", injection)
    join_subnets(old("join", "cidr"), pods, "networking.join.cidr", networking, injection)
    new_gateways = gateways(old("pods", "gateways"), old("pods", "cidr"), pods).split(",")
    networking.set("stack", value="Dual" if len(pods) == 2 else f"IPv{pods[0].family}", default="IPv4")
    for pool, gateway in zip(pods, new_gateways, strict=True):
        networking.set("pods", "cidr", f"v{pool.family}", value=str(pool))
        networking.set("pods", "gateways", f"v{pool.family}", value=gateway)
    services = {cidr.family: str(cidr) for cidr in ipv4_first("services", injection)}
    for family in sorted({pool.family for pool in pods} | services.keys()):
        if family not in services:
            # The chart would fill in a range of its own.
            raise injection.network.unstated(f"IPv{family} service range", "services", "A dual-stack kube-ovn-v2")
        networking.set("services", "cidr", f"v{family}", value=services[family])
