"""NodeLocal DNSCache, whose placeholders are filled in, and whose earlier values are followed when they change."""

import re
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from krm_sdk import KrmError
from krmkit.definitions import DEFAULT_DOMAIN, Address, read_address
from krmkit.networks import corefile

from ..container import Container
from ..editable import Editable
from ..injection import Injection
from ..network import joined, network_in
from .kube_proxy import config_files

NAME = "node-local-dns"
_LOCAL, _SERVER = "__PILLAR__LOCAL__DNS__", "__PILLAR__DNS__SERVER__"
_DOMAIN = "__PILLAR__DNS__DOMAIN__"
# Upstream suggests the first. For IPv6 it only asks for some unique local address.
_DEFAULT_ADDRESS = {4: "169.254.20.10", 6: "fd69:254:20::10"}
_CHART_ADDRESS = "169.254.20.25"


class _Listening(NamedTuple):
    """The cache's own address, and the DNS Service's, which it takes over unless kube-proxy uses IPVS."""

    local: str
    server: str


def configure(container: Container, injection: Injection) -> None:
    old = _listening(container)
    dns = injection.network.dns_addresses(NAME)[0]
    is_ipvs = _proxy_mode(injection) == "ipvs"
    takes_over = bool(old.server) and not is_ipvs
    new = _Listening(_local_address(old.local, dns, injection), str(dns) if takes_over else "")

    for config_map in container.config_maps(required="Corefile"):
        if text := config_map.text("data", "Corefile"):
            config_map.set_text("data", "Corefile", value=_corefile(text, old, new, dns, is_ipvs, injection))
    if set(new) != set(old):
        container.set_flag("localip", joined(filter(None, new)))
    for probe in ("livenessProbe", "readinessProbe", "startupProbe"):
        if container.fields.get(probe, "httpGet", "host") == old.local:
            container.fields.set(probe, "httpGet", "host", value=new.local)


def configure_values(values: Editable, injection: Injection) -> None:
    config, dns = values.at("config"), injection.network.dns_addresses(NAME)[0]
    local = _local_address(str(config.get("localDns", default=_CHART_ADDRESS)), dns, injection)
    config.set("dnsServer", value=str(dns))
    config.set("localDns", value=local, default=_CHART_ADDRESS)
    if injection.network.domain:
        config.set("dnsDomain", value=injection.network.domain, default=DEFAULT_DOMAIN)


def _listening(container: Container) -> _Listening:
    words = [word for word in (container.flag("localip") or "").split(",") if word]
    if not 1 <= len(words) <= 2:
        raise KrmError("expected -localip with the cache's address, and perhaps the DNS Service's", container.fields)
    words.sort(key=lambda word: word != _LOCAL and not word.startswith("169.254."))
    return _Listening(words[0], joined(words[1:]))


def _proxy_mode(injection: Injection) -> str | None:
    if injection.spec.proxy_mode:
        return injection.spec.proxy_mode
    holders = [item for item in injection.items if item.may_contain("KubeProxyConfiguration")]
    configs = [injection.edit(item) for item in holders if item.kind == "KubeProxyConfiguration"]
    configs += [config for item in holders if item.kind == "ConfigMap" for config in config_files(injection.edit(item))]
    return "ipvs" if any(config.get("mode") == "ipvs" for config in configs) else None


def _local_address(old: str, dns: Address, injection: Injection) -> str:
    """Return the cache's own address, which must be of the DNS Service's family."""
    at = injection.network.step.at("localDnsAddress")
    current = network_in(old)
    if injection.spec.local_dns_address:
        address = read_address(injection.spec.local_dns_address, at)
    else:
        address = (
            current[0] if current and current.version == dns.version else ip_address(_DEFAULT_ADDRESS[dns.version])
        )
    if address.version != dns.version:
        raise KrmError(f"{NAME} needs an IPv{dns.version} address, like the DNS Service's", at, advice="change it")
    for purpose, cidr in injection.network.overlapping(ip_network(address)):
        raise KrmError(
            f"{NAME} reserves {address}, which is in the {purpose} range {cidr}", at, advice="set one that is free here"
        )
    return str(address)


def _corefile(text: str, old: _Listening, new: _Listening, dns: Address, is_ipvs: bool, injection: Injection) -> str:
    swaps = {_LOCAL: new.local, _SERVER: new.server, old.local: new.local, old.server: new.server}
    swaps.pop("", None)
    # Reverse lookups go where the cluster's own names go, which tells its zone from a stub domain.
    forwards = _forwards(text)
    upstream = next((target for zone, target in forwards.items() if corefile.is_reverse(zone)), None)
    zones = [zone for zone, target in forwards.items() if target == upstream and zone and not corefile.is_reverse(zone)]
    # Under iptables the cache fills in the placeholder itself, with kube-dns-upstream's address.
    redirect = upstream if is_ipvs or (not new.server and network_in(upstream)) else None

    def edit(code: str) -> str:
        words = code.split()
        if words[:1] == ["forward"]:
            return _swapped(code, {redirect: str(dns)}) if redirect else code
        return _swapped(code, swaps)

    text = corefile.edit_lines(text, edit)
    if _DOMAIN in text:
        text = text.replace(_DOMAIN, injection.network.service_domain)
    if injection.network.domain and zones and zones[0] != _DOMAIN and injection.network.domain not in zones:
        return corefile.rename_domain(text, zones[0], injection.network.domain)
    return text


def _forwards(text: str) -> dict[str, str]:
    """Return each server block's zone, with where it forwards queries."""
    found: dict[str, str] = {}
    zone, depth = "", 0
    for line in corefile.without_comments(text).split("\n"):
        words = line.split()
        if words and depth == 0:
            zone = words[0].partition(":")[0].removesuffix(".")
        elif words[:1] == ["forward"] and len(words) > 2:
            found.setdefault(zone, words[2])
        depth += line.count("{") - line.count("}")
    return found


def _swapped(code: str, swaps: dict[str, str]) -> str:
    def swap(found: re.Match[str]) -> str:
        space, address, port = found[1], swaps[found[2] or found[3]], found[4] or ""
        return address and space + (f"[{address}]" if port and ":" in address else address) + port

    olds = "|".join(map(re.escape, swaps))
    return re.sub(rf"([ \t]+)(?:\[({olds})\]|({olds}))(:\d+)?(?!\S)", swap, code)
