"""Refuses names that Kubernetes would not accept."""

from krm_sdk import KrmError, Location
from krmkit.kube.names import is_label, is_subdomain


def dns_label(text: str, at: Location, limit: int = 63) -> str:
    if not is_label(text, limit):
        raise KrmError(f"{text!r} is not a valid name; use up to {limit} lower-case letters, digits and dashes", at)
    return text


def dns_name(text: str, at: Location) -> str:
    if not is_subdomain(text):
        raise KrmError(f"{text!r} is not a valid name; use lower-case letters, digits, dashes and dots", at)
    return text
