"""Reads the keys of a Secret or ConfigMap as text."""

from krm_sdk import KubeObject, View
from krmkit.encoded import from_base64
from krmkit.sops import CIPHERTEXT, is_ciphertext

# In the order in which the API server lets one override another, each with whether it is base64.
_SECTIONS = {"Secret": (("stringData", False), ("data", True)), "ConfigMap": (("data", False), ("binaryData", True))}


class Unreadable(Exception):
    """Says why, as a phrase that follows the file's name, and never quotes the content."""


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
