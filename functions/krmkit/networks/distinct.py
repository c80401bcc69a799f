"""Compares the ranges of a whole fleet, for the step's `distinct` and `reserved`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from krm_sdk import KrmError
from krmkit.definitions import (
    Definition,
    Description,
    Network,
    Range,
    describe,
    fact_values,
    fill_template,
    find_definitions,
    parse_ranges,
)
from krmkit.definitions.ranges import ranges_in
from krmkit.kube.references import Index
from krmkit.model.cluster import Cluster
from krmkit.wording import listing

from .free_ranges import FreeRanges
from .network import PURPOSES, ClusterNetwork, Purpose, cluster_in_file, cluster_network
from .spec import Spec


class Use(NamedTuple):
    """A range, and the cluster that has it."""

    cluster: str
    purpose: Purpose
    network: Network

    def __str__(self) -> str:
        return f"the {self.purpose[:-1]} range {self.network} of {self.cluster}"


class FleetRanges:
    """The overlaps of a whole fleet, worked out once, so that every shard says the same."""

    def __init__(self, uses: list[Use], unstated: list[str], cluster: Cluster) -> None:
        spec = cluster.settings.spec_of(Spec)
        reserved = parse_ranges((text, cluster.settings.at("reserved", n)) for n, text in enumerate(spec.reserved))
        self.reserved, self.unstated = reserved, listing(unstated)
        self._free = FreeRanges([*(use.network for use in uses), *(cidr.network for cidr in reserved)])
        self._previous_output = cluster.fleet.previous_output
        self._claims: dict[Use, int] = {}
        self._offers: dict[Use, Network | None] = {}
        # For each use in an overlap, that overlap: the use that may stay, and the one that should move.
        self.overlaps: dict[Use, tuple[Use, Use]] = {}
        compared = [use for use in uses if use.purpose in spec.distinct]
        # Ranges nest or are apart, so in this order only the widest so far can hold the next.
        widest = None
        for use in sorted(compared, key=lambda use: (use.network.version, use.network, use.cluster)):
            if widest is None or not widest.network.overlaps(use.network):
                widest = use
            elif widest.cluster != use.cluster:
                pair = (use, widest) if self._claim(use) > self._claim(widest) else (widest, use)
                self.overlaps[use] = pair
                self.overlaps.setdefault(widest, pair)
                self.offer(pair[1])
                if use.network == widest.network:
                    widest = pair[0]
        for use in uses:
            if use.purpose != "nodes" and any(use.network.overlaps(cidr.network) for cidr in reserved):
                self.offer(use)

    def _claim(self, use: Use) -> int:
        """Return 2 if the cluster's last render had this range, 1 if it was rendered without it, and else 0."""
        if use not in self._claims:
            earlier = self._previous_output(use.cluster)
            self._claims[use] = bool(earlier) + any(str(use.network) in ranges_in(item) for item in earlier)
        return self._claims[use]

    def advice(self, staying: Use, moving: Use) -> str:
        is_guess = self._claim(staying) == self._claim(moving)
        otherwise = f", or if {moving.cluster} already runs, move {staying.cluster} instead"
        return f"give {moving.cluster} {self.offer(moving)}" + otherwise * is_guess

    def offer(self, use: Use) -> str:
        if use not in self._offers:
            self._offers[use] = self._free.take_after(use.network)
        offer = self._offers[use]
        return (
            f"{offer}, which is the next free one"
            if offer
            else f"a smaller range, as no /{use.network.prefixlen} is free"
        )


def fleet_ranges(cluster: Cluster) -> FleetRanges:
    """Return every cluster's ranges: those of the fleet, or else those of the list's definitions."""
    network, fleet, cache = cluster.once(cluster_network), cluster.fleet, cluster.settings.cache
    if not fleet.definitions or FleetRanges not in cache:
        others = [one for one in find_definitions(cluster.items) if not one.answers_to(own_name(network))]
        index = Index(fleet.items or cluster.items)
        uses: list[Use] = []
        unstated = []
        for definition in [Definition(*pair) for pair in fleet.definitions] or others:
            uses += (found := list(_uses_of(definition, index, network)))
            if not {use.purpose for use in found}.issuperset(cluster.settings.spec_of(Spec).distinct):
                unstated.append(definition.name)
        cache[FleetRanges] = FleetRanges(uses + ([] if fleet.definitions else own_uses(network)), unstated, cluster)
    ranges: FleetRanges = cache[FleetRanges]
    return ranges


def own_name(network: ClusterNetwork) -> str:
    return network.name or "this cluster"


def own_uses(network: ClusterNetwork) -> list[Use]:
    return [Use(own_name(network), purpose, cidr.network) for purpose in PURPOSES for cidr in network.stated[purpose]]


def _uses_of(definition: Definition, index: Index, network: ClusterNetwork) -> Iterator[Use]:
    for purpose in PURPOSES:
        # A range that cannot be read fails its own cluster's render.
        with suppress(KrmError):
            ranges: Sequence[Range] = getattr(_described(definition, index, network), purpose)
            yield from [Use(definition.name, purpose, cidr.network) for cidr in ranges]


def _described(definition: Definition, index: Index, network: ClusterNetwork) -> Description:
    cluster, step, spec = describe(definition, index), network.step, network.step.config.spec_of(Spec)
    if not (spec.cluster_file and network.subject.fleet.definitions):
        return cluster
    path, name = (
        fill_template(text or "", lambda fact: fact_values(cluster, fact, step.at()))
        for text in (spec.cluster_file, spec.cluster)
    )
    return cluster_in_file(os.path.join(step.config.directory, path), name or None, step)
