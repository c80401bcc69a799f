"""The cluster's networks: its definition, with the step's settings laid over it, checked as a whole."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_interface, ip_network
from typing import Literal, TypeVar

import msgspec

from krm_sdk import KrmError, KubeObject, Location, Results
from krmkit.definitions import DEFAULT_DOMAIN, Address, Cluster, Endpoint, Network, Range, Ranges, Reading, StatedAddress, GapError, choose_definition, describe, describe_control_plane, dns_address_in, parse_ranges, read_address, read_domain, read_endpoint
from krmkit.steps.engine.step import Step
from krmkit.files import read_objects

from .gaps import report_gaps
from .spec import Spec

T = TypeVar("T")
Purpose = Literal["pods", "services", "nodes"]
PURPOSES: tuple[Purpose, ...] = ("pods", "services", "nodes")

# A range in any text.
CIDR = r"(?:(?<![0-9.])(?:[0-9]{1,3}\.){3}[0-9]{1,3}|(?<![\w:])[0-9a-fA-F]{1,4}:[0-9a-fA-F:]{1,37})/[0-9]{1,3}(?![0-9])"


class ClusterNetwork(msgspec.Struct, frozen=True, dict=True):
    """`who` is the addon that asks, for the message if the cluster does not say."""

    readings: dict[Purpose, Reading[Ranges]]
    cluster: Cluster | None
    given_domain: str | None
    given_dns: Address | None
    given_endpoint: Endpoint | None
    step: Step

    @cached_property
    def stated(self) -> dict[Purpose, Ranges]:
        """The ranges that an edit may rest on. Empty where they are unknown."""
        return {purpose: () if self.is_unknown(purpose) else self.readings[purpose].value for purpose in PURPOSES}

    def is_unknown(self, purpose: Purpose) -> bool:
        """Whether the ranges are unknown, or are a default in a run that takes only what is stated."""
        basis = self.readings[purpose].basis
        return basis == "unknown" or (basis == "defaulted" and self.step.run.stated_only)

    def holds_default(self, value: object) -> bool:
        """Whether a value holds a tool's default range, or an address that follows from one."""
        defaults = [cidr for reading in self.readings.values() for cidr in reading.value if cidr.is_default]
        words = set(re.findall("[0-9a-f.:/]+", str(value)))
        if defaults and self._kubelets.basis == "stated":
            words -= {str(address) for address, _ in self._kubelets.value}
        return any(covers(cidr.network, held) for cidr in defaults for held in map(network_in, words) if held)

    @property
    def is_known(self) -> bool:
        """False only for a caller that only checks: addons are then recognised, and no more."""
        return self.cluster is not None or any(self.stated.values())

    def ranges(self, purpose: Purpose, who: str) -> Ranges:
        self.readings[purpose].require()
        if not self.stated[purpose]:
            raise self.unstated(f"{purpose[:-1]} range", purpose, who)
        return self.stated[purpose]

    def one_per_family(self, purpose: Purpose, who: str) -> dict[int, Range]:
        """By 4 and 6, the primary family first."""
        found: dict[int, Range] = {}
        for cidr in self.ranges(purpose, who):
            first = found.setdefault(cidr.family, cidr)
            if first is not cidr:
                problem = (
                    f"{who} takes one IPv{cidr.family} {purpose[:-1]} range, but the cluster has {first} and {cidr}"
                )
                raise KrmError(
                    f"{problem}; merge them, or give the one to use in the step's spec.{purpose}", cidr.location
                )
        return found

    def families(self, who: str) -> set[int]:
        services = () if self.is_unknown("pods") else self.stated["services"]
        return {cidr.family for cidr in self.stated["pods"] or services or self.ranges("pods", who)}

    def _read(self, setting: str, read: Callable[[Cluster], T], empty: T) -> Reading[T]:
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
    def _kubelets(self) -> Reading[list[StatedAddress]]:
        return self._read("dnsAddress", lambda cluster: cluster.stated_dns_addresses, [])

    @property
    def kubelets_dns_addresses(self) -> list[StatedAddress]:
        return self._kubelets.require()

    @property
    def domain(self) -> str | None:
        """None if nobody states it: an addon's own setting is then the better guess."""
        return self.given_domain or self._domain.require()

    @property
    def endpoint(self) -> Endpoint | None:
        return self.given_endpoint or self._endpoint.require()

    # With `endpoint`, these are the facts that targets ask for.
    @property
    def name(self) -> str:
        return self.step.run.cluster or (self.cluster.name if self.cluster else "")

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
        if not self.domain and self.step.run.stated_only:
            raise self.unstated("DNS domain", "serviceDomain", "An addon")
        return self.domain or DEFAULT_DOMAIN

    def dns_addresses(self, who: str) -> list[Address]:
        """One for each family of services, the primary first."""
        given = [StatedAddress(self.given_dns, self.step.at("dnsAddress"))] if self.given_dns else None
        given = given or self.kubelets_dns_addresses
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
            raise KrmError(f"{problem}; write one inside it, such as {usual}{cache}", at)

    def overlapping(self, reserved: Network) -> Iterator[tuple[str, Range]]:
        """The cluster's ranges that collide with one that an addon keeps for itself, each with its purpose."""
        return (
            (purpose[:-1], cidr)
            for purpose in PURPOSES
            for cidr in self.stated[purpose]
            if cidr.network.overlaps(reserved)
        )

    def unstated(self, what: str, setting: str, who: str) -> KrmError:
        if self.cluster is None:
            return GapError(f"{who} needs the cluster's {what}; set spec.{setting}", self.step.at(setting))
        fix = f"add it here, or set spec.{setting} in the {self.step.kind} step"
        return GapError(
            f"{who} needs the cluster's {what}, which this definition does not state; {fix}", self.cluster.item
        )


def joined(values: Iterable[object], separator: str = ",") -> str:
    return separator.join(map(str, values))


def network_in(text: object) -> Network | None:
    """A range in an addon's own settings, which may as well be a placeholder."""
    try:
        return ip_network(str(text).strip(), strict=False)
    except ValueError:
        return None


def usual_spelling(cidr: str) -> str:
    """IPv6 has many spellings of one range."""
    try:
        return str(ip_interface(cidr))
    except ValueError:
        return cidr


def covers(outer: Network | None, inner: Network) -> bool:
    return outer is not None and outer.prefixlen <= inner.prefixlen and inner.network_address in outer


def require_block(pool: Range, prefix: int, what: str, setting: str) -> None:
    """Each node takes a block of the range, so it must hold at least one."""
    if pool.network.prefixlen > prefix:
        fix = f"use a /{prefix} or larger, or set {setting} to {pool.network.prefixlen} or more"
        raise KrmError(f"{pool} is too small for {what} of /{prefix}; {fix}", pool.location)


def read_network(items: list[KubeObject], spec: Spec, step: Step, warnings: Results) -> ClusterNetwork:
    cluster = _cluster(items, spec, step)
    if cluster is None and not (spec.pods or spec.services or spec.nodes):
        problem = "there is nothing to take ranges from: no cluster definition was found"
        fix = "list one, name its file in spec.clusterFile, or set spec.pods and spec.services"
        Results(report_gaps(KrmError(f"{problem}; {fix}", step.at()).results, step)).raise_if_failed()
        step.run.coverage.lacks_definition = True

    results = Results()
    readings: dict[Purpose, Reading[Ranges]] = {}
    for purpose in PURPOSES:
        with results.collecting():
            readings[purpose] = _read_ranges(purpose, cluster, spec, step)
            results += report_gaps(readings[purpose].reasons, step)
    stated = {purpose: readings[purpose].value if purpose in readings else () for purpose in PURPOSES}
    domain = dns = endpoint = None
    with results.collecting():
        domain = read_domain(spec.service_domain, step.at("serviceDomain")) if spec.service_domain else None
    with results.collecting():
        dns = read_address(spec.dns_address, step.at("dnsAddress")) if spec.dns_address else None
    with results.collecting():
        endpoint = read_endpoint(spec.endpoint, step.at("endpoint")) if spec.endpoint else None
    _check_overlaps(stated, cluster is not None and cluster.has_flat_network, results)
    _check_families(stated["pods"], stated["services"], results)
    results.raise_if_failed()
    if cluster and not (spec.pods and spec.services):
        # A fault in a field that nothing needs stops nothing.
        with suppress(KrmError):
            results += cluster.conflicts
    warnings += results
    return ClusterNetwork(readings, cluster, domain, dns, endpoint, step)


def _read_ranges(purpose: Purpose, cluster: Cluster | None, spec: Spec, step: Step) -> Reading[Ranges]:
    given = [(text, step.at(purpose, number)) for number, text in enumerate(getattr(spec, purpose))]
    return Reading[Ranges].of(
        lambda: parse_ranges(given) if given or cluster is None else getattr(cluster, purpose),
        empty=(),
        is_default=lambda ranges: any(cidr.is_default for cidr in ranges),
        advice=_advice(purpose, step),
    )


def _advice(setting: str, step: Step) -> str:
    return f"set spec.{setting} in the {step.kind} step"


def _cluster(items: list[KubeObject], spec: Spec, step: Step) -> Cluster | None:
    if not spec.cluster_file:
        return step.cluster(spec.cluster) or (None if spec.pods or spec.services else describe_control_plane(items))
    name = spec.cluster and step.expand(spec.cluster, step.at("cluster"))
    return cluster_in_file(step.file(spec.cluster_file, step.at("clusterFile")), name, step)


def cluster_in_file(path: str, name: str | None, step: Step) -> Cluster:
    at = step.at("clusterFile")
    items = read_objects(path, at)
    if (definition := choose_definition(items, name, step.at("cluster"))) is None:
        fix = "`krmkit inject-cidrs --doc` lists the kinds that it reads"
        raise KrmError(f"{path} holds no cluster definition; {fix}", at)
    return describe(definition, items)


def _check_overlaps(stated: dict[Purpose, Ranges], is_flat: bool, results: Results) -> None:
    entries = [(cidr, purpose) for purpose in PURPOSES for cidr in stated[purpose]]
    entries.sort(key=lambda entry: (entry[0].family, entry[0].network))
    # Ranges nest or are apart, so in this order only the widest so far can hold the next.
    widest: dict[Purpose, Range] = {}
    for cidr, purpose in entries:
        for other_purpose, other in widest.items():
            purposes = {purpose, other_purpose}
            may_overlap = purposes == {"nodes"} or (is_flat and purposes == {"pods", "nodes"})
            if other.network.overlaps(cidr.network) and not may_overlap:
                problem = f"the {purpose[:-1]} range {cidr} overlaps the {other_purpose[:-1]} range {other}"
                results.error(f"{problem} ({_place(other.location)}); move or shrink one of them", cidr.location)
        if purpose not in widest or not widest[purpose].network.overlaps(cidr.network):
            widest[purpose] = cidr


def _check_families(pods: Ranges, services: Ranges, results: Results) -> None:
    if not pods or not services:
        return
    pod_families, service_families = ({cidr.family for cidr in ranges} for ranges in (pods, services))
    for cidr in services:
        if cidr.family not in pod_families:
            problem = f"the service range {cidr} is IPv{cidr.family}, but pods have no range of that family"
            results.error(f"{problem} ({joined(pods)}); give pods and services the same families", cidr.location)
    if service_families < pod_families:
        problem = f"pods are dual-stack, but services are only IPv{services[0].family}"
        results.warning(
            f"{problem}; add a service range of the other family if that is not meant", services[0].location
        )
    elif service_families == pod_families and pods[0].family != services[0].family:
        problem = f"pods list IPv{pods[0].family} first and services IPv{services[0].family}, which DNS follows"
        results.warning(f"{problem}; list both in the same order", services[0].location)


def _place(location: Location) -> str:
    return location.field or str(location)
