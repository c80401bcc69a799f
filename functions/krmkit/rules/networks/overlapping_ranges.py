from krmkit.definitions import Range
from krmkit.networks.network import PURPOSES, Purpose, cluster_network
from krmkit.rules import Cluster, Finding, Found, rule


@rule("networks/overlapping-ranges", severity="error", is_premise=True)
def overlapping_ranges(cluster: Cluster) -> Found:
    """A cluster's pod, service and node ranges overlap.

    Traffic for one would be routed to the other. Move or shrink one of them. Pods may share the nodes' range on a flat
    network, as with a cloud's own CNI.
    """
    network = cluster.once(cluster_network)
    is_flat = network.cluster is not None and network.cluster.has_flat_network
    entries = [(cidr, purpose) for purpose in PURPOSES for cidr in network.readings[purpose].value]
    # Ranges nest or are apart, so in this order only the widest so far can hold the next.
    widest: dict[Purpose, Range] = {}
    for cidr, purpose in sorted(entries, key=lambda entry: (entry[0].family, entry[0].network)):
        for other_purpose, other in widest.items():
            purposes = {purpose, other_purpose}
            may_overlap = purposes == {"nodes"} or (is_flat and purposes == {"pods", "nodes"})
            if other.network.overlaps(cidr.network) and not may_overlap:
                problem = f"the {purpose[:-1]} range {cidr} overlaps the {other_purpose[:-1]} range {other}"
                problem += f" ({other.location.field or other.location})"
                yield Finding(problem=problem, advice="move or shrink one of them", at=cidr.location)
        if purpose not in widest or not widest[purpose].network.overlaps(cidr.network):
            widest[purpose] = cidr
