"""The list's Secrets, ConfigMaps and cert-manager objects, by the names that others call them."""

from collections import defaultdict
from collections.abc import Iterable

from krm_sdk import KubeObject, View
from krmkit.encoded import from_base64
from krmkit.sops import CIPHERTEXT, is_ciphertext

from .certificates import File

CERT_MANAGER = "cert-manager.io"
TRUST_MANAGER = "trust.cert-manager.io"
_GROUPS = {
    "Secret": "",
    "ConfigMap": "",
    "Certificate": CERT_MANAGER,
    "Issuer": CERT_MANAGER,
    "ClusterIssuer": CERT_MANAGER,
    "Bundle": TRUST_MANAGER,
}
_CLUSTER_SCOPED = ("ClusterIssuer", "Bundle")
# In the order in which the API server lets one override another, each with whether it is base64.
_SECTIONS = {"Secret": (("stringData", False), ("data", True)), "ConfigMap": (("data", False), ("binaryData", True))}


class Unreadable(Exception):
    """Says why, as a phrase that follows the file's name, and never quotes the content."""


class Objects:
    def __init__(self, items: Iterable[KubeObject]) -> None:
        self._kinds: dict[str, list[KubeObject]] = defaultdict(list)
        self._names: dict[str, dict[tuple[str | None, str], list[KubeObject]]] = {}
        for item in items:
            if item.kind in _GROUPS and item.group == _GROUPS[item.kind]:
                self._kinds[item.kind].append(item)

    def of_kind(self, kind: str) -> list[KubeObject]:
        return self._kinds[kind]

    def named(self, kind: str, namespace: str | None, name: str) -> list[KubeObject]:
        """In any namespace, for None. kustomize renames references only after functions run, so old names count."""
        if kind not in self._names:
            self._names[kind] = defaultdict(list)
            for item in self._kinds[kind]:
                for known in dict.fromkeys(item.names):
                    self._names[kind][None, known].append(item)
                    self._names[kind][item.namespace, known].append(item)
        found = self._names[kind].get((None if kind in _CLUSTER_SCOPED else namespace, name), [])
        return [item for item in found if item.name == name] or found

    def holders(self, file: File) -> list[KubeObject]:
        return self.named(file.kind, file.namespace, file.name) if file.kind in _SECTIONS else []


def keys_of(item: KubeObject) -> list[str]:
    return list(dict.fromkeys(key for section, _ in _SECTIONS[item.kind] for key in item.keys(section)))


def field_of(item: KubeObject, key: str) -> tuple[View, bool] | None:
    """The field that holds a key, and whether it is base64."""
    for section, encoded in _SECTIONS[item.kind]:
        if item.has(section, key):
            return item.at(section, key), encoded
    return None


def text_of(field: View, encoded: bool) -> str:
    value = field.get(default="")
    if not isinstance(value, str):
        raise Unreadable("is not a string; give it as text")
    text = decoded(value) if encoded and not is_ciphertext(value) else value
    if CIPHERTEXT in text or is_ciphertext(text):
        raise Unreadable("is still encrypted; decrypt it first, with a DecryptSops step before this one")
    return text


def decoded(value: str) -> str:
    try:
        return from_base64(value).decode(errors="replace")
    except ValueError:
        raise Unreadable("is not valid base64; encode it again") from None
