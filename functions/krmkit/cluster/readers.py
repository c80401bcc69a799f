"""What a kind of cluster definition is, and the readers that its row is made of."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

import msgspec

from krm_sdk import KrmError, KubeObject, Result, View
from krmkit.kube.references import Index

from .addresses import is_address, require_final
from .ranges import Network, Ranges, parse_ranges, ranges_at

T = TypeVar("T")
# Takes the definition, and the objects among which it stands.
Reader = Callable[[KubeObject, Index], T]


def field(item: View, path: str) -> View:
    return item.at(*path.split("."))


def text_of(place: View | None) -> str | None:
    """A scalar as it is written, so that the version 1.30 is not the number 1.3."""
    if place is None or not (text := place.get_text()):
        return None
    require_final(text, place.location)
    return text


def ranges_or(place: View, default: str) -> Ranges:
    return ranges_at(place) or parse_ranges((text, place.location) for text in default.split())


def ranges_in(*paths: str, default: str = "") -> Reader[Ranges]:
    """The first of these fields that is set."""

    def read(item: KubeObject, _: Index) -> Ranges:
        places = [field(item, path) for path in paths]
        return next(filter(None, map(ranges_at, places)), ()) or (ranges_or(places[0], default) if default else ())

    return read


def fields(*paths: str) -> Reader[list[View]]:
    return lambda item, _: [field(item, path) for path in paths]


def dns_flags(arguments: View) -> list[View]:
    """Where a kubelet's flags give --cluster-dns: they are a map, a list of names and values, or `NAME=VALUE` words."""
    if arguments.is_map():
        return [arguments.at("cluster-dns")]
    entries = arguments.each() if arguments.is_list() else [arguments]
    named = [entry.at("value") for entry in entries if entry.is_map() and entry.get("name") == "cluster-dns"]
    return named + [entry for entry in entries if str(entry.get()).lstrip("-").startswith("cluster-dns=")]


def kubeadm_dns_addresses(documents: Iterable[View]) -> list[View]:
    """From kubeadm's init, join and kubelet configurations. A flag overrules the kubelet's file."""
    maps = [document for document in documents if document.is_map()]
    flags = [place for config in maps for place in dns_flags(field(config, "nodeRegistration.kubeletExtraArgs"))]
    return flags + [config.at("clusterDNS") for config in maps]


def embedded_dns_addresses(item: KubeObject) -> list[View]:
    """From the kubelet's or the machine's config, or a patch of either, that a field holds as text. The last first."""
    found: list[View] = []
    for leaf in item.leaves("spec") if item.may_contain("clusterDNS") else ():
        if leaf.path[-1] == "path" and leaf.text.endswith("/clusterDNS"):
            found.append(item.at(*leaf.path[:-1], "value"))
        elif "clusterDNS" in leaf.text:
            with suppress(KrmError):
                for view in item.embedded(*leaf.path).walk():
                    if view.field_path[-1] == "clusterDNS":
                        found.append(view)
                    elif view.is_map() and str(view.get("path")).endswith("/clusterDNS"):
                        found.append(view.at("value"))
    # What is filled in on each node is that node's own cache.
    return [place for place in reversed(found) if all(is_address(leaf.text) for leaf in place.leaves())]


def same_file(item: KubeObject, index: Index, kind: str) -> list[KubeObject]:
    return [other for other in index.of_kind(kind) if other.source == item.source]


class Kind(msgspec.Struct, frozen=True):
    pods: Reader[Ranges]
    services: Reader[Ranges]
    nodes: Reader[Ranges] = ranges_in()
    # Dotted paths. `name` is for kinds that need no metadata.name, and `alias` is a second name.
    name: str = ""
    alias: str = ""
    # Of each of these three, the first field that is set counts.
    domain: Reader[list[View]] = fields()
    dns_addresses: Reader[list[View]] = fields()
    version: Reader[list[View]] = fields()
    # The host, and then any port.
    endpoint: Reader[list[View]] = fields()
    # Which address of the service range the DNS Service has, unless one is stated.
    dns_offset: Callable[[Network], int] = lambda _: 10
    # Whether pods may take their addresses from the nodes' network.
    has_flat_network: bool = False
    # Whether it is an object that is applied to a management cluster, and not a tool's file.
    is_on_management: bool = False
    # Warnings of what the definition says in vain, and of parts of it that cannot be read.
    conflicts: Reader[list[Result]] = lambda *_: []
    unread: Reader[list[Result]] = lambda *_: []
    # For a file with no kind: what to call it, and how it is told from others.
    tool: str = ""
    recognises: Callable[[KubeObject], bool] = lambda _: False
