"""Refuses names and versions that Kubernetes would not accept."""

import re

from krm_sdk import KrmError, Location
from krmkit.kube.names import is_label, is_subdomain
from krmkit.quoting import quoted


def dns_label(text: str, at: Location, limit: int = 63) -> str:
    if not is_label(text, limit):
        problem = f"{text!r} is not a valid name"
        raise KrmError(problem, at, advice=f"use up to {limit} lower-case letters, digits and dashes")
    return text


def dns_name(text: str, at: Location) -> str:
    if not is_subdomain(text):
        raise KrmError(f"{text!r} is not a valid name", at, advice="use lower-case letters, digits, dashes and dots")
    return text


def read_version(text: str, at: Location) -> str:
    """Return a Kubernetes version with a leading `v`, or raise. The result is safe to put into CEL."""
    if not re.fullmatch(r"v?[0-9]{1,9}\.[0-9]{1,9}(\.[0-9]{1,9})?([-+][0-9A-Za-z.+-]+)?", text):
        raise KrmError(f"{quoted(text)!r} is not a Kubernetes version", at, advice="write one such as v1.33.4")
    return "v" + text.removeprefix("v")
