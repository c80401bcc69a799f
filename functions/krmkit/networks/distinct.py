"""`distinct` and `reserved`: ranges that another cluster, or something outside the clusters, already has."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject
from krmkit.definitions import Cluster, Definition, Network, Range, describe, fact_values, fill_template, find_definitions, parse_ranges
from krmkit.steps.engine.last_render import ranges_in
from krmkit.steps.engine.run import Run
from krmkit.steps.engine.step import Step
from krmkit.kube.references import Index
from krmkit.wording import listing

from .free_ranges import FreeRanges
from .injection import Injection
from .network import PURPOSES, Purpose, cluster_in_file
from .spec import Spec


class _Use(NamedTuple):
    """A range, and the cluster that has it."""

    cluster: str
    purpose: Purpose
    network: Network

    def __str__(self) -> str:
        return f"the {self.purpose[:-1]} range {self.network} of {self.cluster}"


class _Survey:
    """The overlaps of a whole fleet, worked out once, so that every shard says the same."""

    def __init__(self, uses: list[_Use], unstated: list[str], spec: Spec, reserved: Sequence[Range], run: Run) -> None:
        self.unstated = listing(unstated) if unstated else ""
        self._free = FreeRanges([*(use.network for use in uses), *(cidr.network for cidr in reserved)])
        self._run = run
        self._claims: dict[_Use, int] = {}
        self._offers: dict[_Use, Network | None] = {}
        # For each use in an overlap, that overlap: the use that may stay, and the one that should move.
        self.overlaps: dict[_Use, tuple[_Use, _Use]] = {}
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

    def _claim(self, use: _Use) -> int:
        """Return 2 if the cluster's last render had this range, 1 if it was rendered without it, and else 0."""
        if use not in self._claims:
            if self._run.audiences:
                earlier = self._run.audiences.previous_output(use.cluster)
            else:
                earlier = self._run.previous_output()
                if defined := find_definitions(earlier):
                    earlier = [one.item for one in defined if one.name == use.cluster]
            self._claims[use] = bool(earlier) + any(str(use.network) in ranges_in(item) for item in earlier)
        return self._claims[use]

    def advice(self, staying: _Use, moving: _Use) -> str:
        is_guess = self._claim(staying) == self._claim(moving)
        otherwise = f", or if {moving.cluster} already runs, move {staying.cluster} instead"
        return f"give {moving.cluster} {self.offer(moving)}" + otherwise * is_guess

    def offer(self, use: _Use) -> str:
        if use not in self._offers:
            self._offers[use] = self._free.take_after(use.network)
        offer = self._offers[use]
        return (
            f"{offer}, which is the next free one"
            if offer
            else f"a smaller range, as no /{use.network.prefixlen} is free"
        )


def check_distinct(injection: Injection) -> None:
    spec, network, step = injection.spec, injection.network, injection.network.step
    reserved = parse_ranges((text, step.at("reserved", number)) for number, text in enumerate(spec.reserved))
    name = network.name or "this cluster"
    if not step.run.fleet or (survey := step.cache.get(_Survey)) is None:
        definitions = step.run.fleet or [
            other for other in find_definitions(injection.items) if not other.answers_to(name)
        ]
        uses, unstated = _uses(definitions, step.run.fleet_items or injection.items, spec, step)
        if not step.run.fleet:
            uses += [_Use(name, purpose, cidr.network) for purpose in PURPOSES for cidr in network.stated[purpose]]
        survey = step.cache[_Survey] = _Survey(uses, unstated, spec, reserved, step.run)
    if len(step.run.fleet) > 1:
        for purpose in spec.distinct:
            if getattr(spec, purpose):
                problem = (
                    f"distinct compares the {purpose[:-1]} ranges of the clusters' definitions, which this replaces"
                )
                injection.results.error(f"{problem}; state them in each definition", step.at(purpose))
    if spec.distinct and injection.only_checks and not step.run.fleet:
        injection.cannot_tell("the other clusters' definitions were not at hand", step.at("distinct"))
    if survey.unstated:
        problem = f"one of these is not compared for {survey.unstated}, whose definition lacks it"
        injection.cannot_tell(f"{problem}; state it there, unencrypted", step.at("distinct"))
    for purpose in PURPOSES:
        for cidr in network.stated[purpose]:
            use = _Use(name, purpose, cidr.network)
            if overlap := survey.overlaps.get(use):
                staying, moving = overlap
                problem = f"{use} overlaps {staying if use == moving else moving}"
                injection.results.error(f"{problem}; {survey.advice(staying, moving)}", cidr.location)
            for kept in reserved if purpose != "nodes" else ():
                if kept.network.overlaps(cidr.network):
                    problem = f"the {purpose[:-1]} range {cidr} overlaps the reserved range {kept}"
                    injection.results.error(f"{problem}; use {survey.offer(use)}", cidr.location)


def _uses(
    definitions: Sequence[Definition], items: Sequence[KubeObject], spec: Spec, step: Step
) -> tuple[list[_Use], list[str]]:
    """Every cluster's ranges, and the clusters that lack one of those that must be distinct."""
    index = Index(items)
    uses: list[_Use] = []
    unstated = []
    for definition in definitions:
        found = list(_uses_of(definition, index, spec, step))
        uses += found
        if not {use.purpose for use in found}.issuperset(spec.distinct):
            unstated.append(definition.name)
    return uses, unstated


def _uses_of(definition: Definition, index: Index, spec: Spec, step: Step) -> Iterator[_Use]:
    for purpose in PURPOSES:
        # A range that cannot be read fails its own cluster's render.
        with suppress(KrmError):
            cluster = _described(definition, index, spec, step)
            yield from [_Use(definition.name, purpose, cidr.network) for cidr in getattr(cluster, purpose)]


def _described(definition: Definition, index: Index, spec: Spec, step: Step) -> Cluster:
    cluster = describe(definition, index)
    if not (spec.cluster_file and step.run.fleet):
        return cluster
    path, name = (
        fill_template(text or "", lambda fact: fact_values(cluster, fact, step.at()))
        for text in (spec.cluster_file, spec.cluster)
    )
    return cluster_in_file(os.path.join(step.directory, path), name or None, step)
