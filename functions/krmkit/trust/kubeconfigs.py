"""Reads the certificates, and the paths to them, in a kubeconfig."""

import re
from contextlib import suppress

from krm_sdk import KrmError, Location, View
from krmkit.sops.data_keys import Unreadable, decoded

from .certificates import Cert, Content, File
from .store import Store

# The value starts with "-----BEGIN", in base64.
_EMBEDDED = r"{key}\W+(LS0tLS1CRUdJT[A-Za-z0-9+/=]+)"


def kubeconfig_clients(document: View, file: File, at: Location, store: Store) -> Content:
    """Return the certificates of every user of a kubeconfig, since any of them can be chosen."""
    values = entry_values(document, "users", "user", "client-certificate-data")
    return Content([certificates_in(value, file, at, store) for value in values], at)


def certificates_in(value: str, file: File, at: Location, store: Store) -> list[Cert]:
    """Parse base64 PEM. A bad value gives an unknown certificate, so that it does not hide the other entries."""
    try:
        return store.parse(decoded(value), file, at)
    except Unreadable as problem:
        return [store.unknown(file, problem, at)]


def entry_values(kubeconfig: View, section: str, entry: str, key: str) -> list[str]:
    try:
        if not (kubeconfig.has("users") or kubeconfig.has("clusters")):
            raise Unreadable("is not a kubeconfig", "point at the key that is")
        return [value for named in kubeconfig.each(section) if (value := named.get_str(entry, key))]
    except KrmError:
        raise Unreadable("is not a well-formed kubeconfig", "correct it") from None


def find_values(text: str, document: View, section: str, entry: str, key: str) -> list[str]:
    """Read a key of the kubeconfig, or search the text: it may sit in a stream, a script or a chart's values."""
    with suppress(Unreadable):
        if values := entry_values(document, section, entry, key):
            return values
    return re.findall(_EMBEDDED.format(key=key), text)


def current_entry(kubeconfig: View, section: str, entry: str) -> View | None:
    """Return the user or cluster of the current context, or else the only one."""
    current, named = kubeconfig.get("current-context"), kubeconfig.each(section)
    chosen = [
        context.get("context", entry) for context in kubeconfig.each("contexts") if context.get("name") == current
    ]
    found = [candidate for candidate in named if candidate.get("name") in chosen] or named
    return found[0].at(entry) if len(found) == 1 else None
