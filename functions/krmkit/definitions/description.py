"""One description of a cluster, whatever defined it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from krm_sdk import KrmError, KubeObject, Location, Result, View
from krmkit.kube.references import Index
from krmkit.model.gap import GapError

from .addresses import Address, Endpoint, is_address, read_address, read_domain, read_endpoint
from .cluster_api import CONTROL_PLANES
from .definitions import Definition
from .kinds import kind_of
from .ranges import Range, Ranges
from .readers import Kind, Reader, text_of

DEFAULT_DOMAIN = "cluster.local"


class KubeletsDisagree(GapError):
    """The kubelets have different DNS addresses, so the DNS Service's is unknown."""


class StatedAddress(NamedTuple):
    address: Address
    location: Location


class Description(msgspec.Struct, frozen=True):
    """Each fact is read when asked for, and raises `KrmError` then if it is malformed or unknown.

    So a fault in a field that the caller does not need stops nothing. Ranges that are not stated are empty.
    """

    name: str
    namespace: str
    item: KubeObject
    _kind: Kind
    _index: Index

    @property
    def labels(self) -> dict[str, str]:
        return Definition(self.name, self.item).labels

    @property
    def among(self) -> Sequence[KubeObject]:
        """The objects in which the definition's references are looked up."""
        return self._index.items

    @property
    def pods(self) -> Ranges:
        return self._kind.pods(self.item, self._index)

    @property
    def services(self) -> Ranges:
        return self._kind.services(self.item, self._index)

    @property
    def nodes(self) -> Ranges:
        return self._kind.nodes(self.item, self._index)

    @property
    def addresses(self) -> list[StatedAddress]:
        """The nodes' addresses, each once."""
        found: dict[str, StatedAddress] = {}
        for place in self._kind.addresses(self.item, self._index):
            for entry in place.each() if place.is_list() else [place]:
                for text in filter(is_address, re.split(r"/\d+|[,\s]", str(entry.get()))):
                    found.setdefault(text, StatedAddress(read_address(text, entry.location), entry.location))
        return list(found.values())

    @property
    def node_count(self) -> int:
        return self._kind.node_count(self.item, self._index)

    @property
    def block_sizes(self) -> dict[int, int]:
        return self._kind.block_sizes(self.item, self._index)

    @property
    def has_flat_network(self) -> bool:
        return self._kind.has_flat_network

    @property
    def stated_domain(self) -> str | None:
        place = self._first(self._kind.domain)
        return read_domain(text_of(place) or "", place.location) if place else None

    @property
    def service_domain(self) -> str:
        return self.stated_domain or DEFAULT_DOMAIN

    @property
    def stated_dns_addresses(self) -> list[StatedAddress]:
        """The DNS Service's address in each family for which the kubelets are given one. They must agree."""
        groups = list(self.kubelets_dns_addresses())
        agreed: dict[int, StatedAddress] = {}
        for stated in (stated for group in groups for stated in group):
            first = agreed.setdefault(stated.address.version, stated)
            _require_same(stated, first.address)
        if agreed and not all(groups):
            for cidr in self.services[:1]:
                if cidr.family in agreed:
                    _require_same(agreed[cidr.family], dns_address_in(cidr, self))
        return list(agreed.values())

    def kubelets_dns_addresses(self) -> Iterator[list[StatedAddress]]:
        """For each group of kubelets, the first address of each family, or none if it keeps the default.

        A link-local address is a cache on the node, so a group with no other says nothing of the DNS Service.
        """
        for places in self._kind.kubelets(self.item, self._index):
            has_cache = False
            found: dict[int, StatedAddress] = {}
            for place in places:
                for stated in _addresses_at(place):
                    if stated.address.is_link_local:
                        has_cache = True
                    else:
                        found.setdefault(stated.address.version, stated)
                if found:
                    break
            if found or not has_cache:
                yield list(found.values())

    @property
    def dns_address(self) -> Address | None:
        if stated := self.stated_dns_addresses:
            return stated[0].address
        services = self.services
        return dns_address_in(services[0], self) if services else None

    @property
    def endpoint(self) -> Endpoint | None:
        host, port, *_ = *self._kind.endpoint(self.item, self._index), None, None
        if host is None or (text := text_of(host)) is None:
            return None
        if not re.fullmatch("[0-9]{1,5}", number := text_of(port) or "0"):
            raise KrmError("expected a port number, such as 6443", port)
        return read_endpoint(text, host.location, int(number) or 6443)

    @property
    def endpoint_location(self) -> Location:
        return (self._first(self._kind.endpoint) or self.item).location

    @property
    def version(self) -> str | None:
        """The Kubernetes version as the definition writes it, with or without a leading `v`."""
        return text_of(self._first(self._kind.version))

    @property
    def conflicts(self) -> list[Result]:
        """Warnings of settings that another part of the definition overrules."""
        return self._kind.conflicts(self.item, self._index)

    def _first(self, read: Reader[list[View]]) -> View | None:
        return next((place for place in read(self.item, self._index) if place.get() not in (None, "")), None)


def _addresses_at(place: View) -> Iterator[StatedAddress]:
    for entry in place.each() if place.is_list() else [place]:
        for text in filter(None, (text_of(entry) or "").rpartition("=")[2].split(",")):
            yield StatedAddress(read_address(text.strip(), entry.location), entry.location)


def _require_same(stated: StatedAddress, other: Address) -> None:
    if stated.address != other:
        problem = f"the kubelets disagree on the DNS address: these have {stated.address}, and others {other}"
        raise KubeletsDisagree(problem, stated.location, advice="give all of them the same")


def describe(definition: Definition, items: Sequence[KubeObject] | Index) -> Description:
    """Return a definition's facts. `items` may hold objects that it refers to, such as its control plane."""
    kind = kind_of(definition.item) or CONTROL_PLANES.get(definition.item.kind)
    if kind is None:
        raise KrmError("this is not a cluster definition", definition.item)
    index = items if isinstance(items, Index) else Index(items)
    return Description(definition.name, definition.item.namespace, definition.item, kind, index)


def describe_control_plane(items: Sequence[KubeObject]) -> Description | None:
    """Describe a cluster by the list's only k3s or RKE2 control plane, which has network settings of its own."""
    planes = [item for item in items if item.kind in CONTROL_PLANES]
    return describe(Definition(planes[0].name, planes[0]), items) if len(planes) == 1 else None


def dns_address_in(services: Range, cluster: Description | None) -> Address:
    """Return the address that installers give to the DNS Service, and that the kubelet hands to pods."""
    network = services.network
    offset = cluster._kind.dns_offset(network) if cluster else 10
    if offset >= network.num_addresses:
        fix = f"use a /{network.max_prefixlen - 4} or larger"
        raise KrmError(f"{services} is too small to hold the DNS address, its tenth", services.location, advice=fix)
    return network[offset]
