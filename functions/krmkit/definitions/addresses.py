"""Single addresses, domains and API endpoints, checked before they are written into anything."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address

import msgspec

from krm_sdk import KrmError, Location
from krmkit.model.gap import GapError
from krmkit.quoting import quoted
from krmkit.sops import is_ciphertext

Address = IPv4Address | IPv6Address

# Stands for a value that a template computes, or gives only under a condition. It is a plain YAML scalar anywhere.
TEMPLATED = "$templated#%"
_DOMAIN = r"[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?(\.[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?)*"


class Endpoint(msgspec.Struct, frozen=True):
    """Where the API server is reached from outside the service network."""

    host: str
    port: int

    @property
    def url(self) -> str:
        return f"https://[{self.host}]:{self.port}" if ":" in self.host else f"https://{self.host}:{self.port}"


def is_unrendered(text: str) -> bool:
    """Return whether the text holds a variable, or a Go or Jinja template, that another tool fills in."""
    return any(mark in text for mark in ("${", "{{", "{%", "#{", "#%"))


def require_final(text: str, at: Location) -> None:
    """Refuse text that another tool should have replaced by now."""
    if TEMPLATED in text:
        problem = "a template computes this value, or gives it only under a condition"
        raise GapError(problem, at, advice="write it out, outside every condition")
    if is_unrendered(text):
        problem = "the template was not substituted"
        raise GapError(problem, at, advice="run `clusterctl generate` or envsubst first, or write the value")
    if is_ciphertext(text):
        raise GapError("the value is still encrypted", at, advice="run decrypt-sops first")


def read_address(text: str, at: Location) -> Address:
    require_final(text, at)
    if not is_address(text):
        raise KrmError(f"{quoted(text)!r} is not an IP address", at, advice="write one such as 10.96.0.10")
    return ip_address(text)


def read_domain(text: str, at: Location) -> str:
    require_final(text, at)
    if not _is_domain(text):
        raise KrmError(f"{quoted(text)!r} is not a DNS domain", at, advice="write one such as cluster.local")
    return text.removesuffix(".")


def read_endpoint(text: str, at: Location, port: int = 6443) -> Endpoint:
    """Parse `host`, `host:port` or an https URL. `port` is for the first form; a URL's default is 443."""
    require_final(text, at)
    host = text
    if text.startswith("https://"):
        host, port = text.removeprefix("https://").removesuffix("/"), 443
    if parts := re.fullmatch(r"(?:\[(.+)\]|([^:]+))(?::([0-9]{1,5}))?", host):
        host, port = parts[1] or parts[2], int(parts[3] or port)
    if not (is_address(host) or _is_domain(host)) or not 0 < port < 65536:
        # Not quoted, since a URL can hold a password.
        raise KrmError("this is not an API endpoint", at, advice="write one such as api.example.com:6443")
    return Endpoint(host, port)


def _is_domain(text: str) -> bool:
    return len(text) <= 254 and re.fullmatch(_DOMAIN, text.removesuffix(".")) is not None


def is_address(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return False
    return "%" not in text
