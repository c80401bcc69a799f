"""What a kind of cluster definition is, and the readers that its row is made of."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import msgspec

from krm_sdk import KrmError, KubeObject, Result, View
from krmkit.kube.references import Index

from .addresses import is_address, require_final
from .parts import unread
from .ranges import Network, Ranges, default_ranges, ranges_at

T = TypeVar("T")
# Takes the definition, and the objects among which it stands. It raises GapError if its fact is unknown:
# if anything that could set the fact cannot be read.
Reader = Callable[[KubeObject, Index], T]
_NODES_OWN = r"(?i)(local|node|private)_ip"


def field(item: View, path: str) -> View:
    """Return the place at a dotted path. It is unknown if a template or ciphertext stands for a map on the way."""
    for key in path.split("."):
        if not item.is_map() and isinstance(text := item.get(), str):
            require_final(text, item.location)
        item = item.at(key)
    return item


def text_of(place: View | None) -> str | None:
    """Return a scalar as it is written, so that the version 1.30 is not the number 1.3."""
    if place is None or not (text := place.get_text()):
        return None
    require_final(text, place.location)
    return text


def ranges_or(place: View, default: str) -> Ranges:
    """Return the ranges that the place states, or else the tool's default ones, marked as such."""
    return ranges_at(place) or default_ranges(default, place.location)


def ranges_in(*paths: str, default: str = "") -> Reader[Ranges]:
    """Return a reader of the ranges in the first of these fields that is set."""

    def read(item: KubeObject, _: Index) -> Ranges:
        places = [field(item, path) for path in paths]
        return next(filter(None, map(ranges_at, places)), ()) or (ranges_or(places[0], default) if default else ())

    return read


def fields(*paths: str) -> Reader[list[View]]:
    return lambda item, _: [field(item, path) for path in paths]


def found_at(item: View, *paths: str) -> list[View]:
    """Return the places that these paths lead to, in which `*` stands for each entry of a list."""
    with suppress(KrmError):
        return [place for path in paths for place in item.find(path)]
    return []


def block_sizes_in(texts: Iterable[str]) -> dict[int, int]:
    """Return the prefix length of a node's block in each family, from configs in the order of applying.

    It is empty if they switch the blocks off, or name the setting without a plain number.
    """
    sizes = {4: 24, 6: 64}
    code = re.sub(r"(?m)^[ \t]*#.*", "", "\n".join(texts))
    for family, size in re.findall(
        r"(?i)node-?cidr-?mask-?size(?:-?ipv([46]))?[\s:=\"',]*(?:value\W*)?(\d{0,3})", code
    ):
        if not size:
            return {}
        sizes[int(family) if family else 6 if int(size) > 32 else 4] = int(size)
    return {} if re.search(r"allocate-node-cidrs\W+(value\W+)?false", code) else sizes


def all_kubelets(*paths: str) -> Reader[list[list[View]]]:
    """Return a reader for a definition that gives all its kubelets one DNS address."""
    return lambda item, _: [[field(item, path) for path in paths]]


def dns_flags(arguments: View) -> list[View]:
    """Return where a kubelet's flags give --cluster-dns: in a map, a list of names and values, or `NAME=VALUE`."""
    if arguments.is_map():
        return [arguments.at("cluster-dns")]
    entries = arguments.each() if arguments.is_list() else [arguments]
    named = [entry.at("value") for entry in entries if entry.is_map() and entry.get("name") == "cluster-dns"]
    # A word that starts with a template or is encrypted may be this flag.
    starts = ("cluster-dns=", "${", "{{", "ENC[")
    return named + [entry for entry in entries if str(entry.get()).lstrip("-").startswith(starts)]


def kubeadm_flags(config: View) -> list[View]:
    """Return where kubeadm's init or join configuration gives the kubelet --cluster-dns."""
    return dns_flags(field(config, "nodeRegistration.kubeletExtraArgs"))


def embedded_dns_addresses(item: KubeObject) -> list[View]:
    """Return the DNS addresses in configs and patches that the object holds as text, the last first."""
    found: list[View] = []
    for leaf in item.leaves("spec") if item.may_contain("clusterDNS", "cluster-dns") else ():
        if leaf.path[-1] == "path" and leaf.text.endswith(("/clusterDNS", "/cluster-dns")):
            found.append(item.at(*leaf.path[:-1], "value"))
        elif re.search(r"clusterDNS|cluster-dns[\s=:\"']", leaf.text):
            found += _dns_addresses_in_text(item.at(*leaf.path))
    places = found[::-1]
    for place in places:
        for leaf in place.leaves():
            if not (is_address(leaf.text) or re.search(_NODES_OWN, leaf.text)):
                raise unread(place, "the DNS address is filled in later")
    # Each node's own address is that of its cache.
    return [place for place in places if all(is_address(leaf.text) for leaf in place.leaves())]


def _dns_addresses_in_text(holder: View) -> list[View]:
    found = []
    with suppress(KrmError):
        for view in holder.embedded().walk():
            if view.field_path[-1] in ("clusterDNS", "cluster-dns"):
                found.append(view)
            elif view.is_map() and str(view.get("path")).endswith(("/clusterDNS", "/cluster-dns")):
                found.append(view.at("value"))
    if not found:
        raise unread(holder, "it names the kubelet's DNS address in a script or a template")
    return found


def same_file(item: KubeObject, index: Index, kind: str) -> list[KubeObject]:
    return [other for other in index.of_kind(kind) if other.source == item.source]


class Patched(NamedTuple):
    """Talos nodes that get the same patches, with the documents of those in the order of applying."""

    is_control_plane: bool
    documents: list[View]


class Kind(msgspec.Struct, frozen=True):
    pods: Reader[Ranges]
    services: Reader[Ranges]
    nodes: Reader[Ranges] = ranges_in()
    # Dotted paths. `name` is for kinds that need no metadata.name, and `alias` is a second name.
    name: str = ""
    alias: str = ""
    # Of each of these two, the first field that is set counts.
    domain: Reader[list[View]] = fields()
    version: Reader[list[View]] = fields()
    # For each group of kubelets, the fields that may state its DNS address, the strongest first.
    kubelets: Reader[list[list[View]]] = all_kubelets()
    # The host, and then any port.
    endpoint: Reader[list[View]] = fields()
    # The nodes' own addresses, and those that they share. A name or a template among them is passed over.
    addresses: Reader[list[View]] = fields()
    # How many nodes it has, or 0 if it does not say, and the prefix length of each node's block of pods, by family.
    node_count: Reader[int] = lambda *_: 0
    block_sizes: Reader[dict[int, int]] = lambda *_: {}
    # Which address of the service range the DNS Service has, unless one is stated.
    dns_offset: Callable[[Network], int] = lambda _: 10
    # Whether pods may take their addresses from the nodes' network.
    has_flat_network: bool = False
    # Whether it is an object that is applied to a management cluster, and not a tool's file.
    is_on_management: bool = False
    # Warnings of what the definition says in vain.
    conflicts: Reader[list[Result]] = lambda *_: []
    # For k3s and RKE2: the API server's flags, each `NAME=VALUE`.
    server_flags: Reader[list[View]] | None = None
    # For a tool that patches Talos configs: its groups of nodes, with the patches that may change a `Setting`.
    patches: Callable[[KubeObject, Index, Any], Iterable[Patched]] | None = None
    # For a tool's file that its kind does not tell: what to call it, and how it is told from others.
    tool: str = ""
    recognises: Callable[[KubeObject], bool] = lambda _: False
