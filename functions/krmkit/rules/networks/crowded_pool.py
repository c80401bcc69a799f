from contextlib import suppress

from krm_sdk import KrmError
from krmkit.networks.network import cluster_network, network_in
from krmkit.rules import Cluster, Finding, Found, rule


@rule("networks/crowded-pool", severity="warning")
def crowded_pool(cluster: Cluster) -> Found:
    """An addon's pool of pod addresses holds the API server, a node or the services.

    Where the cluster's definition states no pod range, the CNI uses its own, and Cilium's default is all of
    `10.0.0.0/8`. A node that is given the block with the API server's address in it loses its network.
    Give the addon a pool that is clear of them. On a live cluster, add a range and do not replace one.
    """
    if not cluster.repository:
        return
    from krmkit.networks.claims import claims_of

    claims, network = cluster.once(claims_of), cluster.once(cluster_network)
    pools = [claim for claim in claims.ranges if claim.purpose == "pods" and not claim.may_be_wider]
    if not pools or (network.cluster and network.cluster.has_flat_network):
        return
    others = [("the API server's address", host) for host in claims.api_hosts]
    # A fact that cannot be read is reported by the addon that needs it.
    with suppress(KrmError):
        others += [("the API server's address", network.endpoint.host)] if network.endpoint else []
    with suppress(KrmError):
        others += (
            [("the node address", str(one.address)) for one in network.cluster.addresses] if network.cluster else []
        )
    others += [("the node range", str(cidr)) for cidr in network.stated["nodes"]]
    others += [("the service range", str(cidr)) for cidr in network.stated["services"] if not cidr.is_default]
    for pool in pools:
        for what, text in others:
            if (held := network_in(text)) and held.version == 4 and any(map(held.overlaps, pool.ranges)):
                yield Finding(
                    problem=f"the {'default ' * pool.is_default}pod pool {pool} holds {what} {text}",
                    advice="give the addon a pool that is clear of it",
                    at=pool.at,
                )
                break
