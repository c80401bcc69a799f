"""The cluster's networks: its definition, with the step's settings laid over it, checked as a whole."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from ipaddress import ip_interface, ip_network
from typing import Literal, TypeVar

import msgspec

from krm_sdk import KrmError, KubeObject, Location, ResourceList
from krmkit.definitions import (
    DEFAULT_DOMAIN,
    Address,
    Description,
    Endpoint,
    Network,
    Range,
    Ranges,
    Reading,
    StatedAddress,
    choose_definition,
    describe,
    describe_control_plane,
    dns_address_in,
    parse_ranges,
    read_address,
    read_domain,
    read_endpoint,
)
from krmkit.model.cluster import Cluster
from krmkit.model.finding import Finding, findings_of
from krmkit.model.gap import Gap, GapError
from krmkit.model.resource import Resource
from krmkit.root import Root
from krmkit.templates import Templates

from .spec import Spec

T = TypeVar("T")
Purpose = Literal["pods", "services", "nodes"]
PURPOSES: tuple[Purpose, ...] = ("pods", "services", "nodes")


class ClusterNetwork(msgspec.Struct, frozen=True, dict=True):
    """A cluster's ranges, DNS and endpoint. `who` is the addon that asks, for the message if one is not stated."""

    readings: dict[Purpose, Reading[Ranges]]
    cluster: Description | None
    given_domain: str | None
    given_dns: Address | None
    given_endpoint: Endpoint | None
    step: Templates
    subject: Cluster
    # A copy of each of the subject's objects, for the addons' modules to edit, with the resource that it stands for.
    copies: ResourceList
    originals: dict[KubeObject, Resource]
    # What is wrong with the definition or the step's settings, or cannot be read there.
    faults: list[Finding | Gap]

    @cached_property
    def stated(self) -> dict[Purpose, Ranges]:
        """The ranges that an edit may use. Empty where they are unknown."""
        return {purpose: () if self.is_unknown(purpose) else self.readings[purpose].value for purpose in PURPOSES}

    def is_unknown(self, purpose: Purpose) -> bool:
        """Return whether the ranges are unknown, or are a default in a run that takes only what is stated."""
        basis = self.readings[purpose].basis
        return basis == "unknown" or (basis == "defaulted" and self.subject.stated_only)

    def holds_default(self, value: object) -> bool:
        """Return whether a value holds a tool's default range, or an address that follows from one."""
        defaults = [cidr for reading in self.readings.values() for cidr in reading.value if cidr.is_default]
        words = set(re.findall("[0-9a-f.:/]+", str(value)))
        if defaults and self.kubelets.basis == "stated":
            words -= {str(address) for address, _ in self.kubelets.value}
        return any(covers(cidr.network, held) for cidr in defaults for held in map(network_in, words) if held)

    @property
    def is_known(self) -> bool:
        """Whether there is a definition or a range. If not, addons are only recognised."""
        return self.cluster is not None or any(self.stated.values())

    @property
    def is_comparable(self) -> bool:
        """Whether there is something to compare with: a range, or a definition whose ranges were not left unread."""
        return any(self.stated.values()) or (self.is_known and not any(one.reasons for one in self.readings.values()))

    def ranges(self, purpose: Purpose, who: str) -> Ranges:
        self.readings[purpose].require()
        if not self.stated[purpose]:
            raise self.unstated(f"{purpose[:-1]} range", purpose, who)
        return self.stated[purpose]

    def one_per_family(self, purpose: Purpose, who: str) -> dict[int, Range]:
        """Return the ranges by family, 4 or 6, the primary first. Two of one family are an error."""
        found: dict[int, Range] = {}
        for cidr in self.ranges(purpose, who):
            first = found.setdefault(cidr.family, cidr)
            if first is not cidr:
                problem = (
                    f"{who} takes one IPv{cidr.family} {purpose[:-1]} range, but the cluster has {first} and {cidr}"
                )
                raise KrmError(
                    problem, cidr.location, advice=f"merge them, or give the one to use in the step's spec.{purpose}"
                )
        return found

    def families(self, who: str) -> set[int]:
        services = () if self.is_unknown("pods") else self.stated["services"]
        return {cidr.family for cidr in self.stated["pods"] or services or self.ranges("pods", who)}

    def _read(self, setting: str, read: Callable[[Description], T], empty: T) -> Reading[T]:
        """Return a fact of the definition, which is empty if the tool's default holds."""
        return Reading.of(
            lambda: read(self.cluster) if self.cluster else empty,
            empty=empty,
            is_default=lambda value: not value,
            advice=_advice(setting, self.step),
        )

    @cached_property
    def _domain(self) -> Reading[str | None]:
        return self._read("serviceDomain", lambda cluster: cluster.stated_domain, None)

    @cached_property
    def _endpoint(self) -> Reading[Endpoint | None]:
        return self._read("endpoint", lambda cluster: cluster.endpoint, None)

    @cached_property
    def kubelets(self) -> Reading[list[StatedAddress]]:
        return self._read("dnsAddress", lambda cluster: cluster.stated_dns_addresses, [])

    @property
    def domain(self) -> str | None:
        """The DNS domain, or None if nothing states it, so that an addon keeps its own."""
        return self.given_domain or self._domain.require()

    @property
    def endpoint(self) -> Endpoint | None:
        return self.given_endpoint or self._endpoint.require()

    # With `endpoint`, these are the facts that targets ask for.
    @property
    def name(self) -> str:
        return self.subject.name or (self.cluster.name if self.cluster else "")

    @property
    def labels(self) -> dict[str, str]:
        return self.cluster.labels if self.cluster else {}

    @property
    def version(self) -> str | None:
        return self.cluster.version if self.cluster else None

    @property
    def pods(self) -> Ranges:
        return self.ranges("pods", "A target")

    @property
    def services(self) -> Ranges:
        return self.ranges("services", "A target")

    @property
    def nodes(self) -> Ranges:
        return self.ranges("nodes", "A target")

    @property
    def dns_address(self) -> Address:
        return self.dns_addresses("A target")[0]

    @property
    def service_domain(self) -> str:
        if not self.domain and self.subject.stated_only:
            raise self.unstated("DNS domain", "serviceDomain", "An addon")
        return self.domain or DEFAULT_DOMAIN

    def dns_addresses(self, who: str) -> list[Address]:
        """Return the DNS Service's address in each family of services, the primary first."""
        given = [StatedAddress(self.given_dns, self.step.at("dnsAddress"))] if self.given_dns else None
        given = given or self.kubelets.require()
        if given and not self.stated["services"] and (self.given_dns or self.is_unknown("services")):
            for address, at in given if self.readings["services"].value else ():
                self.require_service_address(address, at)
            return [address for address, _ in given]
        services = self.ranges("services", who)
        found: dict[int, Address] = {}
        for address, at in given:
            self.require_service_address(address, at)
            found[address.version] = address
        for cidr in services:
            if cidr.family not in found:
                found[cidr.family] = dns_address_in(cidr, self.cluster)
        primary = given[0][0].version if given else services[0].family
        return sorted(found.values(), key=lambda address: address.version != primary)

    def require_service_address(self, dns_address: Address, at: Location) -> None:
        services = self.readings["services"].value
        if not any(dns_address in cidr.network for cidr in services):
            usual = dns_address_in(min(services, key=lambda cidr: cidr.family != dns_address.version), self.cluster)
            problem = f"the DNS address {dns_address} is outside the service range {joined(services)}"
            cache = "" if self.given_dns else ", or if it is a cache's, give the Service's in spec.dnsAddress"
            raise KrmError(problem, at, advice=f"write one inside it, such as {usual}{cache}")

    def overlapping(self, reserved: Network) -> Iterator[tuple[str, Range]]:
        """Yield the cluster's ranges that collide with one that an addon keeps for itself, each with its purpose."""
        return (
            (purpose[:-1], cidr)
            for purpose in PURPOSES
            for cidr in self.stated[purpose]
            if cidr.network.overlaps(reserved)
        )

    def unstated(self, what: str, setting: str, who: str) -> KrmError:
        if self.cluster is None:
            return GapError(f"{who} needs the cluster's {what}", self.step.at(setting), advice=f"set spec.{setting}")
        fix = f"add it here, or set spec.{setting} in the {self.step.config.kind} step"
        return GapError(
            f"{who} needs the cluster's {what}, which this definition does not state", self.cluster.item, advice=fix
        )


def joined(values: Iterable[object], separator: str = ",") -> str:
    return separator.join(map(str, values))


def network_in(text: object) -> Network | None:
    """Return the range that a setting holds, or None if it holds something else, such as a placeholder."""
    try:
        return ip_network(str(text).strip(), strict=False)
    except ValueError:
        return None


def usual_spelling(cidr: str) -> str:
    """Return a range in its shortest spelling, since IPv6 has many."""
    try:
        return str(ip_interface(cidr))
    except ValueError:
        return cidr


def covers(outer: Network | None, inner: Network) -> bool:
    return outer is not None and outer.prefixlen <= inner.prefixlen and inner.network_address in outer


def require_block(pool: Range, prefix: int, what: str, setting: str) -> None:
    """Raise unless the range holds at least one node's block of this size."""
    if pool.network.prefixlen > prefix:
        fix = f"use a /{prefix} or larger, or set {setting} to {pool.network.prefixlen} or more"
        raise KrmError(f"{pool} is too small for {what} of /{prefix}", pool.location, advice=fix)


def cluster_network(subject: Cluster) -> ClusterNetwork:
    """Read a cluster's definition, with the step's settings laid over it."""
    originals = {resource.item.copy(): resource for resource in subject.seen}
    copies, spec, faults = ResourceList(originals), subject.settings.spec_of(Spec), list[Finding | Gap]()
    step = Templates(subject.settings, copies, subject.name or None)

    def read(reader: Callable[..., T], *arguments: object) -> T | None:
        try:
            return reader(*arguments) if all(arguments) else None
        except KrmError as error:
            faults.extend(findings_of(error))
            return None

    cluster = read(_description, copies, spec, step)
    readings: dict[Purpose, Reading[Ranges]] = {
        purpose: read(partial(_read_ranges, purpose, cluster, spec, step)) or Reading((), "stated")
        for purpose in PURPOSES
    }
    domain = read(read_domain, spec.service_domain, step.at("serviceDomain"))
    dns = read(read_address, spec.dns_address, step.at("dnsAddress"))
    endpoint = read(read_endpoint, spec.endpoint, step.at("endpoint"))
    return ClusterNetwork(readings, cluster, domain, dns, endpoint, step, subject, copies, originals, faults)


def _read_ranges(purpose: Purpose, cluster: Description | None, spec: Spec, step: Templates) -> Reading[Ranges]:
    given = [(text, step.at(purpose, number)) for number, text in enumerate(getattr(spec, purpose))]
    return Reading[Ranges].of(
        lambda: parse_ranges(given) if given or cluster is None else getattr(cluster, purpose),
        empty=(),
        is_default=lambda ranges: any(cidr.is_default for cidr in ranges),
        advice=_advice(purpose, step),
    )


def _advice(setting: str, step: Templates) -> str:
    return f"set spec.{setting} in the {step.config.kind} step"


def _description(resources: ResourceList, spec: Spec, step: Templates) -> Description | None:
    if spec.cluster_file:
        name = spec.cluster and step.expand(spec.cluster, step.at("cluster"))
        return cluster_in_file(step.file(spec.cluster_file, step.at("clusterFile")), name, step)
    has_ranges = spec.pods or spec.services
    return step.cluster(spec.cluster) or (None if has_ranges else describe_control_plane(resources.items))


def cluster_in_file(path: str, name: str | None, step: Templates) -> Description:
    from krmkit.definitions.files import parse_definition_file

    at = step.at("clusterFile")
    items = parse_definition_file(Root(step.config.directory).read(path, at), path)
    if (definition := choose_definition(items, name, step.at("cluster"))) is None:
        advice = "`krmkit inject-cidrs --doc` lists the kinds that it reads"
        raise KrmError(f"{path} holds no cluster definition", at, advice=advice)
    return describe(definition, items)
