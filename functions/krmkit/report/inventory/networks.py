"""Each cluster's ranges, and those that clusters have in common."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from krmkit.definitions import Range
from krmkit.model.cluster import Cluster
from krmkit.model.gap import Gap
from krmkit.networks.distinct import Use
from krmkit.networks.network import PURPOSES, Purpose, cluster_network


class Networks(NamedTuple):
    ranges: dict[Purpose, list[Range]]
    gaps: list[Gap]


def networks_of(cluster: Cluster) -> Networks:
    network = cluster_network(cluster)
    gaps = [one if isinstance(one, Gap) else Gap(why=one.problem, at=one.at) for one in network.faults]
    gaps += [Gap(why=one.problem, at=one.location) for reading in network.readings.values() for one in reading.reasons]
    if not (gaps or network.is_known or cluster.needs_no_definition):
        gaps.append(Gap(what="the networks", why="the cluster has no definition", advice="name one in krmkit.yaml"))
    return Networks({purpose: list(network.stated[purpose]) for purpose in PURPOSES}, gaps)


def overlaps_among(clusters: Mapping[str, Networks]) -> list[list[Use]]:
    """Return each range that another cluster's lies in, followed by all the ranges that lie in it."""
    uses: Iterable[Use] = (
        Use(name, purpose, cidr.network)
        for name, networks in clusters.items()
        for purpose, ranges in networks.ranges.items()
        for cidr in ranges
    )
    groups: list[list[Use]] = []
    # Ranges nest or are apart, so in this order only the widest so far can hold the next.
    for use in sorted(uses, key=lambda use: (use.network.version, use.network, use.cluster)):
        if groups and groups[-1][0].network.overlaps(use.network):
            groups[-1].append(use)
        else:
            groups.append([use])
    return [group for group in groups if any(use.cluster != group[0].cluster for use in group)]
