from krmkit.networks.network import cluster_network
from krmkit.networks.spec import Spec
from krmkit.rules import Cluster, Finding, Found, rule


@rule("networks/reserved-range", severity="error")
def reserved_range(cluster: Cluster) -> Found:
    """A pod or service range overlaps one that the step's `reserved` keeps for something else, such as a VPN.

    Pods cannot then reach that network. The finding offers the next free range.
    """
    if not cluster.settings.spec_of(Spec).reserved:
        return
    from krmkit.networks.distinct import Use, fleet_ranges, own_name

    network, fleet = cluster.once(cluster_network), cluster.once(fleet_ranges)
    for purpose in ("pods", "services"):
        for cidr in network.stated[purpose]:
            for kept in (kept for kept in fleet.reserved if kept.network.overlaps(cidr.network)):
                problem = f"the {purpose[:-1]} range {cidr} overlaps the reserved range {kept}"
                advice = f"use {fleet.offer(Use(own_name(network), purpose, cidr.network))}"
                yield Finding(problem=problem, advice=advice, at=cidr.location)
