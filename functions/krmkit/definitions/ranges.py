"""Address ranges that remember where they were written."""

import re
from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_network

import msgspec

from krm_sdk import KrmError, KubeObject, Location, View
from krmkit.model.gap import GapError
from krmkit.quoting import quoted

from .addresses import require_final

Network = IPv4Network | IPv6Network
# A range in any text.
CIDR = r"(?:(?<![0-9.])(?:[0-9]{1,3}\.){3}[0-9]{1,3}|(?<![\w:])[0-9a-fA-F]{1,4}:[0-9a-fA-F:]{1,37})/[0-9]{1,3}(?![0-9])"


class Range(msgspec.Struct, frozen=True):
    network: Network
    location: Location
    # Whether it is a tool's default, which the definition does not state.
    is_default: bool = False

    @property
    def family(self) -> int:
        """4 or 6."""
        return self.network.version

    def __str__(self) -> str:
        return str(self.network)


# In the cluster's own order: the first is of the primary family.
Ranges = tuple[Range, ...]


def parse_ranges(texts: Iterable[tuple[str, Location]]) -> Ranges:
    """Parse CIDR ranges. The error names every bad one."""
    ranges: list[Range] = []
    errors: list[KrmError] = []
    for text, at in texts:
        try:
            ranges.append(Range(_network(text, at), at))
        except KrmError as error:
            errors.append(error)
    if errors:
        kind = GapError if all(isinstance(error, GapError) for error in errors) else KrmError
        raise kind.from_results(result for error in errors for result in error.results)
    return tuple(ranges)


def default_ranges(texts: str, at: Location) -> Ranges:
    """Return a tool's default ranges, which are joined by spaces. `at` is where the definition could state others."""
    return tuple(Range(ip_network(text), at, is_default=True) for text in texts.split())


def ranges_at(field: View) -> Ranges:
    """Read the ranges in a comma-joined string, or in a list of strings or of maps with a `cidr`."""
    value = field.get()
    if value is None or value == "":
        return ()
    if isinstance(value, str):
        require_final(value, field.location)
        return parse_ranges((part.strip(), field.location) for part in value.split(","))
    entries = (entry.at("cidr") if isinstance(entry.get(), dict) else entry for entry in field.each())
    return parse_ranges((str(entry.get(default="")), entry.location) for entry in entries)


def _network(text: str, at: Location) -> Network:
    require_final(text, at)
    address, _, prefix = text.partition("/")
    try:
        # Python also takes netmasks, zones and bare addresses, which no addon does.
        if not prefix.isdecimal() or "%" in address:
            raise ValueError
        network = ip_network(text, strict=False)
    except ValueError:
        fix = "give each range its own list entry" if "," in text else "write one such as 10.32.0.0/14 or fd00:10::/56"
        raise KrmError(f"{quoted(text)!r} is not a CIDR range", at, advice=fix) from None
    if network.network_address != type(network.network_address)(address):
        raise KrmError(f"{text} has host bits set", at, advice=f"use {network}")
    if isinstance(network, IPv6Network) and (mapped := network.network_address.ipv4_mapped):
        raise KrmError(f"{text} is IPv4 written as IPv6", at, advice=f"use {mapped}/{network.prefixlen - 96}")
    return network


def ranges_in(item: KubeObject) -> set[str]:
    """Return the address ranges anywhere in an object's text."""
    return set(re.findall(CIDR, item.to_yaml()))
