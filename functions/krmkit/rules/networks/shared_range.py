from krmkit.networks.network import PURPOSES, cluster_network
from krmkit.networks.spec import Spec
from krmkit.rules import Cluster, Finding, Found, Gap, rule


@rule("networks/shared-range", severity="error")
def shared_range(cluster: Cluster) -> Found:
    """Two clusters overlap in a range that the step's `distinct` says must be their own.

    They cannot then be joined in a mesh or routed to each other. The finding offers the next free range for the cluster
    that was not rendered with this one before.
    """
    spec, at = cluster.settings.spec_of(Spec), cluster.settings.at
    if not spec.distinct:
        return
    from krmkit.networks.distinct import Use, fleet_ranges, own_name

    network, fleet = cluster.once(cluster_network), cluster.once(fleet_ranges)
    for purpose in spec.distinct if len(cluster.fleet.definitions) > 1 else ():
        if getattr(spec, purpose):
            problem = f"distinct compares the {purpose[:-1]} ranges of the clusters' definitions, which this replaces"
            yield Finding(problem=problem, advice="state them in each definition", at=at(purpose))
    if cluster.repository and not cluster.fleet.definitions:
        yield Gap(why="the other clusters' definitions were not at hand", at=at("distinct"))
    if fleet.unstated:
        why = f"one of these is not compared for {fleet.unstated}, whose definition lacks it"
        yield Gap(why=why, advice="state it there, unencrypted", at=at("distinct"))
    for purpose in PURPOSES:
        for cidr in network.stated[purpose]:
            if overlap := fleet.overlaps.get(use := Use(own_name(network), purpose, cidr.network)):
                staying, moving = overlap
                problem = f"{use} overlaps {staying if use == moving else moving}"
                yield Finding(problem=problem, advice=fleet.advice(staying, moving), at=cidr.location)
