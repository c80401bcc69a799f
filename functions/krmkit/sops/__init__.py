"""Recognises SOPS data, and reads its files, metadata and rules. Nothing here needs a key.

This module holds only the quick tests, since every function imports it.
"""

from krm_sdk import KubeObject
from krmkit.encoded import to_base64

# How every encrypted value starts.
CIPHERTEXT = "ENC[AES256_GCM,"
# The advice for an object of which too much is encrypted.
ENCRYPT_DATA_ONLY = "encrypt it with --encrypted-regex '^(data|stringData)$'"
# What base64 makes of that, at each of its three alignments.
_ENCODED = [to_base64(CIPHERTEXT.encode(code)[skip:][:12]) for code in ("utf-8", "utf-16-le") for skip in range(3)]


def is_ciphertext(value: object) -> bool:
    """Return whether the value is SOPS ciphertext. Damaged ciphertext counts, so that it is refused."""
    return isinstance(value, str) and value.startswith(CIPHERTEXT)


def is_encrypted(item: KubeObject) -> bool:
    """Return whether the object has sops metadata or ciphertext, or is a Secret that holds an encrypted file."""
    if not may_be_encrypted(item):
        return False
    from .objects import find_encrypted

    return find_encrypted(item) is not None


def has_sops_block(item: KubeObject) -> bool:
    """Return whether the object itself is a SOPS document. Another top-level field named `sops` does not count."""
    if not (item.may_contain("sops") and item.has("sops")):
        return False
    return any(leaf.path[1:] in (("mac",), ("lastmodified",)) for leaf in item.leaves("sops"))


def mac_of(item: KubeObject) -> str:
    """Return the encrypted MAC in the object's sops block, if any. The documents of one file share it."""
    return item.get_str("sops", "mac", default="")


def may_be_encrypted(item: KubeObject) -> bool:
    """Return False only if the object has no ciphertext and no sops metadata. Most objects are not parsed."""
    if item.may_contain(CIPHERTEXT) or has_sops_block(item):
        return True
    return item.kind == "Secret" and may_hide_ciphertext(item.to_yaml())


def may_hide_ciphertext(text: str) -> bool:
    """Return whether base64 or an escape in this YAML could spell ciphertext."""
    # kustomize breaks long base64 into lines.
    joined = "".join(text.split())
    return any(mark in joined for mark in (*_ENCODED, "\\x", "\\u", "\\U")) or "\\\n" in text or "\\\r" in text
