"""One description of a cluster, whatever defined it."""

from collections.abc import Sequence

import msgspec

from krm_sdk import KrmError, KubeObject

from .addresses import Address, Endpoint, read_address, read_domain
from .definitions import Definition
from .kinds import Kind, field, kind_of, text_at
from .ranges import Range, Ranges

DEFAULT_DOMAIN = "cluster.local"


class Cluster(msgspec.Struct, frozen=True):
    """Each fact is read when asked for, and raises `KrmError` then if it is malformed.

    So a fault in a field that the caller does not need stops nothing. Ranges that are not stated are empty.
    """

    name: str
    namespace: str
    item: KubeObject
    _kind: Kind
    _items: Sequence[KubeObject]

    @property
    def labels(self) -> dict[str, str]:
        return Definition(self.name, self.item).labels

    @property
    def pods(self) -> Ranges:
        return self._kind.pods(self.item)

    @property
    def services(self) -> Ranges:
        return self._kind.services(self.item)

    @property
    def nodes(self) -> Ranges:
        return self._kind.nodes(self.item)

    @property
    def stated_domain(self) -> str | None:
        text = text_at(self.item, self._kind.domain)
        return text and read_domain(text, field(self.item, self._kind.domain).location)

    @property
    def service_domain(self) -> str:
        return self.stated_domain or DEFAULT_DOMAIN

    @property
    def stated_dns_addresses(self) -> tuple[Address, ...]:
        entries = field(self.item, self._kind.dns_addresses).each() if self._kind.dns_addresses else []
        return tuple(read_address(entry.get_str(default=""), entry.location) for entry in entries)

    @property
    def dns_address(self) -> Address | None:
        if stated := self.stated_dns_addresses:
            return stated[0]
        services = self.services
        return dns_address_in(services[0], self) if services else None

    @property
    def endpoint(self) -> Endpoint | None:
        return self._kind.endpoint(self.item, self._items)

    @property
    def version(self) -> str | None:
        """As the definition writes it, with or without a leading `v`."""
        return self._kind.version(self.item, self._items)


def describe(definition: Definition, items: Sequence[KubeObject]) -> Cluster:
    """`items` may hold objects that the definition refers to, such as its control plane."""
    kind = kind_of(definition.item)
    if kind is None:
        raise KrmError("this is not a cluster definition", definition.item)
    return Cluster(definition.name, definition.item.namespace, definition.item, kind, items)


def dns_address_in(services: Range, cluster: Cluster | None) -> Address:
    """The address that installers give to the DNS Service, and that the kubelet hands to pods."""
    network = services.network
    is_small_k0s = cluster is not None and cluster.item.kind == "ClusterConfig" and network.num_addresses <= 8
    offset = 2 if is_small_k0s else 10
    if offset >= network.num_addresses:
        fix = f"use a /{network.max_prefixlen - 4} or larger"
        raise KrmError(f"{services} is too small to hold the DNS address, its tenth; {fix}", services.location)
    return network[offset]
