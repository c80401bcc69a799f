from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address

from krm_sdk import KrmError, Location
from krmkit.networks.discovery import injection_of
from krmkit.networks.editable import Editable
from krmkit.networks.injection import Injection
from krmkit.networks.network import ClusterNetwork, network_in
from krmkit.networks.pools import pool_holders, pools_in
from krmkit.rules import Cluster, Finding, Found, attempt, rule


@rule("networks/address-in-range", severity="error")
def address_in_range(cluster: Cluster) -> Found:
    """The API endpoint, a node, or a load balancer's address or pool, lies in the pod or service range.

    Traffic to it goes astray inside the cluster. Move one of them. Pools are read from MetalLB, Cilium and kube-vip.
    """
    injection = cluster.once(injection_of)
    network = injection.network
    # An endpoint that cannot be read is reported by the addon that needs it.
    with suppress(KrmError):
        # The first address of the service range is the API server's own.
        own = [str(cidr.network.network_address + 1) for cidr in network.stated["services"]]
        if (endpoint := network.endpoint) and endpoint.host not in own:
            is_defined = network.cluster is not None and not network.given_endpoint
            at = network.cluster.endpoint_location if network.cluster and is_defined else network.step.at("endpoint")
            yield from _compare(f"the API endpoint {endpoint.host}", endpoint.host, at, network)
    with suppress(KrmError):
        for address, at in network.cluster.addresses if network.cluster else ():
            yield from _compare(f"the node address {address}", str(address), at, network)
    yield from injection.in_all(_pools)


def _pools(part: Injection) -> Found:
    yield from _compare_all(part.pools, part.network)
    for item in pool_holders(part):
        yield from attempt(_compare_all(pools_in(Editable(item, item, part.changes)), part.network))


def _compare_all(pools: Iterable[tuple[str, Editable]], network: ClusterNetwork) -> Found:
    for text, place in pools:
        what = f"the load balancer {'address' if set(text).isdisjoint('/-') else 'pool'} {text}"
        yield from [gap] if (gap := place.gap_for(text)) else _compare(what, text, place.location, network)


def _compare(what: str, text: str, at: Location, network: ClusterNetwork) -> Found:
    """`text` is an address, a CIDR or FIRST-LAST. A name or a placeholder is no finding."""
    try:
        first, last = (
            (span[0], span[-1]) if (span := network_in(text)) else map(ip_address, text.replace(" ", "").split("-"))
        )
    except ValueError:
        return
    is_flat = network.cluster is not None and network.cluster.has_flat_network
    for purpose in ("pods", "services"):
        for cidr in () if is_flat and purpose == "pods" else network.stated[purpose]:
            own = cidr.network
            if first.version == own.version and int(first) <= int(own[-1]) and int(own[0]) <= int(last):
                how = "lies inside" if first in own and last in own else "overlaps"
                problem = f"{what} {how} the {purpose[:-1]} range {cidr}, so traffic to it would go astray"
                yield Finding(problem=problem, advice="move one of them", at=at)
