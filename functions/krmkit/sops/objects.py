"""Finds what is encrypted in a Kubernetes object."""

from typing import NamedTuple

from krm_sdk import KubeObject
from krmkit.encoded import from_base64, to_bytes, to_text
from krmkit.kube.key_path import KeyPath

from . import CIPHERTEXT, is_ciphertext, may_be_encrypted
from .formats import decode, is_encrypted_file
from .formats.yaml_file import scalars
from .values import PARTS

# Flux leaves an object encrypted if this label or annotation is `disabled`.
LEAVE_ENCRYPTED = "kustomize.toolkit.fluxcd.io/decrypt"
# How the keys of a dotenv file's metadata start.
ENV_METADATA = "sops_"
SECRET_FIELDS = ("data", "stringData")
NOT_A_STRING = "this was encrypted as a number or a boolean, but the field takes only strings"
QUOTE_IT = "put it in quotes with `sops edit`"
_STRING_MAPS = {"Secret": SECRET_FIELDS, "ConfigMap": ("data", "binaryData")}


class Encrypted(NamedTuple):
    """The SOPS data in one object."""

    item: KubeObject
    ciphertexts: dict[KeyPath, str]
    # The encrypted MAC of its `sops` block, which tells that block from any other. Empty if it has no block.
    mac: str
    # A Secret's decoded data, if secretGenerator made it from an encrypted dotenv file.
    env: dict[str, str]
    # The encrypted files in a Secret's data.
    files: dict[KeyPath, str]
    # Ciphertext inside a longer text that is no encrypted file, which nothing can decrypt.
    spliced: dict[KeyPath, list[str]]

    @property
    def is_encrypted(self) -> bool:
        return bool(self.mac or self.ciphertexts or self.env or self.files)

    @property
    def has_block(self) -> bool:
        return bool(self.mac)

    @property
    def env_ciphertexts(self) -> dict[str, str]:
        return {key: text for key, text in self.env.items() if is_ciphertext(text) and not key.startswith(ENV_METADATA)}

    @property
    def macs(self) -> list[str]:
        return list(filter(None, [self.mac, self.env.get(ENV_METADATA + "mac")]))

    @property
    def all_ciphertexts(self) -> list[str]:
        """The object's encrypted values and MACs, by which its source files can be found."""
        return [*self.ciphertexts.values(), *self.env_ciphertexts.values(), *self.macs]


def find_encrypted(item: KubeObject) -> Encrypted | None:
    found = find_ciphertext(item)
    return found if found and found.is_encrypted else None


def find_ciphertext(item: KubeObject) -> Encrypted | None:
    """Return an object's SOPS data, even if its only ciphertext is spliced into longer texts."""
    if not may_be_encrypted(item):
        return None
    leaves = item.leaves()
    block = {leaf.path[1]: leaf.text for leaf in leaves if leaf.path[0] == "sops" and len(leaf.path) == 2}
    mac = block.get("mac") or ("missing" if "mac" in block or "lastmodified" in block else "")
    values = scalars(item, leaves)
    ciphertexts = {path: str(value) for path, value in values if is_ciphertext(value)}
    others = [(path, value) for path, value in values if isinstance(value, str) and path not in ciphertexts]
    env, held = _in_secret(others) if others and item.is_kind("Secret", group="") else ({}, {})
    texts = {path: text for path, text in others if CIPHERTEXT in text} | held
    files = {path: text for path, text in held.items() if is_encrypted_file(text)}
    spliced = {
        path: inside
        for path, text in texts.items()
        if not (is_ciphertext(text) or is_encrypted_file(text))
        and (inside := [match[0] for match in PARTS.finditer(text)])
    }
    found = Encrypted(item, ciphertexts, mac, env, files, spliced)
    return found if found.is_encrypted or spliced else None


def is_left_encrypted(item: KubeObject) -> bool:
    return item.may_contain(LEAVE_ENCRYPTED) and "disabled" in (
        item.annotation(LEAVE_ENCRYPTED),
        item.label(LEAVE_ENCRYPTED),
    )


def takes_only_strings(item: KubeObject, path: KeyPath) -> bool:
    """Return whether the API server refuses a number or a boolean at this path."""
    if len(path) == 3:
        return path[:2] in (("metadata", "labels"), ("metadata", "annotations"))
    return len(path) == 2 and not item.group and path[0] in _STRING_MAPS.get(item.kind, ())


def _in_secret(values: list[tuple[KeyPath, str]]) -> tuple[dict[str, str], dict[KeyPath, str]]:
    """Return a Secret's data if it is an encrypted dotenv file's, and its decoded values that hold ciphertext."""
    data: dict[str, str] = {}
    held: dict[KeyPath, str] = {}
    for path, value in values:
        if len(path) != 2 or path[0] not in SECRET_FIELDS:
            continue
        try:
            content = from_base64(value) if path[0] == "data" else to_bytes(value)
        except ValueError:
            continue
        if CIPHERTEXT in (text := decode(content)):
            held[path] = text
        if path[0] == "data":
            data[str(path[1])] = to_text(content)
    return data if any(map(is_ciphertext, data.values())) else {}, held
