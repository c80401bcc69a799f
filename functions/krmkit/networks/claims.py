"""The ranges that addons assume, where no definition says which are right.

The addons' modules run against made-up networks. Each value that one would replace is then that addon's own.
"""

import re
from ipaddress import IPv4Network
from typing import NamedTuple

from msgspec.structs import replace

from krm_sdk import Location
from krmkit.model.cluster import Cluster

from .changes import FieldChange
from .discovery import configure_addons, injection_of
from .injection import Injection
from .known_settings import known_settings
from .network import Purpose, cluster_network, network_in
from .spec import Spec

# From the range that is kept for benchmarks.
_MADE_UP: dict[str, Purpose] = {"198.18.0.0/16": "pods", "198.19.0.0/16": "services", "198.19.0.10": "services"}
_API_HOST = "api.invalid"
_IPV4 = r"(?<![\d.])(?:\d{1,3}\.){3}\d{1,3}(?:/\d{1,2})?"
# The pool of a chart that is not given this value.
_DEFAULT_POOLS = {"clusterPoolIPv4PodCIDRList": "10.0.0.0/8", "podCidr": "10.244.0.0/16"}
# Calico asks kubeadm first, so its defaults hold only where the definition is known to state no pod range.
_CALICO_POOLS = dict.fromkeys(("CALICO_IPV4POOL_CIDR", "ipPools"), "192.168.0.0/16")


class Claim(NamedTuple):
    """The IPv4 ranges in one setting of an addon. The DNS Service's address is a range of one."""

    purpose: Purpose
    ranges: tuple[IPv4Network, ...]
    at: Location
    is_default: bool
    # Whether it says what is routed, and so may hold more than the pods.
    may_be_wider: bool

    def __str__(self) -> str:
        return ", ".join(str(cidr).removesuffix("/32") for cidr in self.ranges)


class Claims(NamedTuple):
    ranges: list[Claim]
    # The API server's addresses, as addons are given them.
    api_hosts: list[str]


def claims_of(cluster: Cluster) -> Claims:
    """Return what the addons assume of the ranges that nothing else gives."""
    known = cluster.once(injection_of)
    unknown = {purpose for purpose in _MADE_UP.values() if not known.network.readings[purpose].value}
    if not (unknown and known.addons):
        return Claims([], [])
    pods, services, dns = _MADE_UP
    spec = Spec(pods=[pods], services=[services], dns_address=dns, endpoint=_API_HOST, mode="check")
    spec = replace(spec, cluster=known.spec.cluster)
    network = cluster_network(replace(cluster, settings=replace(cluster.settings, spec=spec)))
    configure_addons(probe := Injection(network.copies.items, network))
    is_unstated = known.network.cluster and not known.network.is_unknown("pods")
    defaults = _DEFAULT_POOLS | (_CALICO_POOLS if is_unstated else {})
    claims = [claim for change in probe.changes if (claim := _claim(change, defaults)) and claim.purpose in unknown]
    # An older name of the setting may give the pool.
    has_pool = {(one.at.kind, one.at.name) for one in claims if not (one.is_default or one.may_be_wider)}
    return Claims(
        [one for one in claims if not (one.is_default and (one.at.kind, one.at.name) in has_pool)],
        [str(change.old) for change in probe.changes if change.new == _API_HOST and change.old],
    )


def _claim(change: FieldChange, defaults: dict[str, str]) -> Claim | None:
    new, at = set(re.findall(_IPV4, str(change.new))), change.location
    names = re.findall(r"\w+", f"{at.field} {change.new}")
    old = next(filter(None, map(defaults.get, names)), "") if change.old is None else str(change.old)
    # What stays in the value, such as a cache's own address, is no claim.
    found = (network_in(text) for text in re.findall(_IPV4, old) if text not in new)
    ranges = tuple(cidr for cidr in found if isinstance(cidr, IPv4Network))
    purposes = {_MADE_UP[text] for text in new if text in _MADE_UP}
    if len(purposes) != 1 or not ranges:
        return None
    may_be_wider = any(setting.may_be_wider and name in at.field for name, setting in known_settings().items())
    return Claim(purposes.pop(), ranges, at, change.old is None, may_be_wider)
