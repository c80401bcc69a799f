"""A cluster's facts by name, as targets and templates ask for them."""

import re
from collections.abc import Callable, Mapping
from typing import Literal, Protocol, get_args

from krm_sdk import KrmError, Location
from krmkit.model.gap import GapError

from .addresses import Address, Endpoint, require_final
from .ranges import Ranges

Fact = Literal[
    "pods", "pods.ipv4", "pods.ipv6", "pods.primary",
    "services", "services.ipv4", "services.ipv6", "services.primary",
    "nodes", "nodes.ipv4", "nodes.ipv6", "nodes.primary",
    "dnsAddress", "apiAddress", "serviceDomain",
    "endpoint", "endpoint.host", "endpoint.port",
    "name", "version",
]  # fmt: skip

# `${…}` and `{{…}}` are other tools' and match first, so that they are left alone.
_PLACEHOLDER = r"\$\{[^{}]*+\}|\{\{(?:[^{}]|\{[^{}]*+\})*+\}\}|\{cluster(?P<fact>\.[^{}]*+)?\}"


class HasFacts(Protocol):
    """A cluster's description, or one with a step's settings laid over it."""

    @property
    def name(self) -> str: ...
    @property
    def labels(self) -> Mapping[str, str]: ...
    @property
    def version(self) -> str | None: ...
    @property
    def pods(self) -> Ranges: ...
    @property
    def services(self) -> Ranges: ...
    @property
    def nodes(self) -> Ranges: ...
    @property
    def dns_address(self) -> Address | None: ...
    @property
    def service_domain(self) -> str: ...
    @property
    def endpoint(self) -> Endpoint | None: ...


def fact_values(cluster: HasFacts, fact: str, at: Location) -> list[str]:
    """Return a fact as text: one entry for each range, or else one. `at` is the setting that asks for it."""
    name, _, part = fact.partition(".")
    values: list[object]
    if name == "labels" and part:
        values = [cluster.labels.get(part)]
    elif fact not in get_args(Fact):
        raise KrmError(
            f"a cluster has no fact {fact!r}", at, advice=f"use one of {', '.join(get_args(Fact))}, or labels.KEY"
        )
    elif name in ("pods", "services", "nodes"):
        ranges: Ranges = getattr(cluster, name)
        values = [*(ranges[:1] if part == "primary" else (one for one in ranges if part in ("", f"ipv{one.family}")))]
        if ranges and not values:
            raise KrmError(
                f"the cluster has no IPv{part[-1]} range for {name}", at, advice=f"use {name} or {name}.primary"
            )
    elif name == "endpoint":
        values = [cluster.endpoint and getattr(cluster.endpoint, part or "url")]
    elif name == "apiAddress":
        values = [first.network.network_address + 1 for first in cluster.services[:1]]
    else:
        attribute = {"dnsAddress": "dns_address", "serviceDomain": "service_domain"}.get(name, name)
        values = [getattr(cluster, attribute) or None]
    if not values or values[0] is None:
        raise GapError(
            f"no definition states the {fact} of the cluster {cluster.name}".rstrip(), at, advice="add it there"
        )
    texts = list(map(str, values))
    require_final(texts[0], at)
    return texts


def is_template(text: str) -> bool:
    return "{cluster" in text and any(found[0].startswith("{cluster") for found in re.finditer(_PLACEHOLDER, text))


def misspelt_placeholders(text: str) -> list[str]:
    """Return the texts that are nearly a placeholder, such as `{clustr}` or `{clusterName}`."""
    found = list(re.finditer(r"\{\s*([\w-]+)[\w./\s-]*+\}", re.sub(_PLACEHOLDER, "", text)))
    if not found:
        return []
    from difflib import get_close_matches

    return [near[0] for near in found if get_close_matches(near[1][:8].lower(), ["cluster"], cutoff=0.75)]


def fill_template(text: str, value_of: Callable[[str], list[str]]) -> str:
    """Replace each `{cluster.FACT}` with the fact's values joined by commas, and `{cluster}` with the name."""

    def filled(found: re.Match[str]) -> str:
        if not found[0].startswith("{cluster"):
            return found[0]
        return ",".join(value_of((found["fact"] or ".name")[1:]))

    return re.sub(_PLACEHOLDER, filled, text)
