"""Masks the secrets of an object for a diff, and marks each masked value that changed."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from krm_sdk import KrmError, KubeObject
from krmkit.encoded import searchable
from krmkit.kube.key_path import KeyPath
from krmkit.quoting import PUBLIC_KEY, has_private_key
from krmkit.sops import CIPHERTEXT, has_sops_block
from krmkit.sops.clear_values import clear_values
from krmkit.sops.creation_rules import recipient_of
from krmkit.sops.formats.file import keys_of
from krmkit.sops.metadata import Metadata, block_of, read_metadata
from krmkit.sops.objects import ENV_METADATA, SECRET_FIELDS
from krmkit.sops.scan import is_named_as_encrypted

_NAMING = {("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")}
_LAST_APPLIED = ("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
_SECRET_KIND = re.compile(r"""\bkind["']?\s*:\s*["']?Secret\b""")
_SECRET_DATA = re.compile(r"""\b(stringData|data)["']?\s*:|/(stringData|data)\b""")
_ABSENT = object()


def holds_secrets(item: KubeObject) -> bool:
    """Return whether a diff must mask the object, and leave out its comments."""
    if item.sensitive or item.kind == "Secret" or item.may_contain(CIPHERTEXT) or has_private_key(item.to_yaml()):
        return True
    may_hold = item.may_contain("Secret", "stringData", "PRIVATE", "target") or _lacks_encryption(item)
    return any(_secret_paths(item) if may_hold else clear_values(item))


def secret_values(item: KubeObject) -> Iterator[str]:
    """Yield the texts that a diff masks in this object."""
    paths = set(_secret_paths(item)) if holds_secrets(item) else set()
    for leaf in (leaf for leaf in item.leaves() if leaf.path in paths) if paths else ():
        yield from (leaf.text, searchable(leaf.text))
    # A credential may be one line of a longer text.
    yield from (value.text for value in clear_values(item)) if paths else ()


def masked(
    item: KubeObject | None,
    other: KubeObject | None,
    *,
    is_new: bool,
    is_secret: Callable[[str], bool] = lambda _: False,
) -> str:
    """Return the object's YAML with each value masked that is secret here, or in `other`, the diff's other side.

    It has no comments, which may be secret too, and no hash or length, which help guessing.
    `is_secret` picks more values to mask, by their text.
    """
    if item is None:
        return ""
    secret = {path for side in (item, other) if side is not None for path in _secret_paths(side)}

    def mark(word: str, *, is_same: bool) -> str:
        return f"({word}, new)" if is_new and not is_same else f"({word})"

    def mask(value: Any, twin: Any, path: KeyPath) -> Any:
        is_same = value == twin and type(value) is type(twin)
        if path == ("sops",) and has_sops_block(item):
            return [*_recipients(item), mark("encryption metadata", is_same=is_same or twin is _ABSENT)]
        if isinstance(value, dict):
            twins = twin if isinstance(twin, dict) else {}
            return {key: mask(below, twins.get(key, _ABSENT), (*path, key)) for key, below in value.items()}
        if isinstance(value, list):
            others = dict(enumerate(twin)) if isinstance(twin, list) else {}
            return [mask(below, others.get(index, _ABSENT), (*path, index)) for index, below in enumerate(value)]
        keys = "" if item.sensitive else _public_keys_in(str(value), str(path[-1]))
        if CIPHERTEXT in str(value):
            return mark("encrypted", is_same=is_same or twin is _ABSENT) + keys
        # What a decrypted object shares with its encrypted source was never secret.
        is_public = is_same and not (other and other.sensitive)
        is_private = CIPHERTEXT in str(twin) or (item.sensitive and not is_public) or is_secret(str(value))
        if path in secret or (path not in _NAMING and is_private):
            return mark("hidden", is_same=is_same) + keys
        return value

    return KubeObject(mask(item.get(), _ABSENT if other is None else other.get(), ())).to_yaml()


def _secret_paths(item: KubeObject) -> Iterator[KeyPath]:
    """Yield the values of Secrets at any depth, credentials, and the values that should have been encrypted."""
    metadata, is_all_secret = _metadata(item), _lacks_encryption(item)

    def walk(value: Any, path: KeyPath, is_secret: bool) -> Iterator[KeyPath]:
        if isinstance(value, dict):
            is_template = path[-2:-1] == ("secretTemplates",)
            fields = SECRET_FIELDS if value.get("kind") == "Secret" or is_template else ("stringData",)
            for key, below in value.items():
                yield from walk(below, (*path, key), is_secret or key in fields or _patches_secret(value, key))
        elif isinstance(value, list):
            for index, below in enumerate(value):
                yield from walk(below, (*path, index), is_secret)
        elif path not in _NAMING and (
            is_secret
            or (path == _LAST_APPLIED and item.kind == "Secret")
            or (metadata and metadata.selector.encrypts(keys_of(path)))
            or (_SECRET_KIND.search(str(value)) and _SECRET_DATA.search(str(value)))
            or has_private_key(str(value))
        ):
            yield path

    yield from walk(item.get(), (), is_all_secret)
    yield from (value.path for value in clear_values(item))


def _patches_secret(entry: dict[str, Any], key: str) -> bool:
    """Return whether the key holds an inline patch of `data` whose target may select a Secret."""
    if key != "patch" or not isinstance(target := entry.get("target"), dict):
        return False
    # The kind is a regular expression, and may be absent.
    kind = str(target.get("kind") or "")
    return (kind == "Secret" or not kind.isalnum()) and bool(_SECRET_DATA.search(str(entry[key])))


def _lacks_encryption(item: KubeObject) -> bool:
    """Return whether the object is clear in a file that is named as encrypted."""
    return is_named_as_encrypted(item.source) and not item.sensitive and not item.may_contain(CIPHERTEXT)


def _metadata(item: KubeObject) -> Metadata | None:
    with suppress(KrmError):
        return read_metadata(block_of(item), item) if has_sops_block(item) else None
    return None


def _recipients(item: KubeObject) -> list[str]:
    groups = metadata.groups if (metadata := _metadata(item)) else []
    return [
        str(recipient_of(key)) + (f" in group {number}" if len(groups) > 1 else "")
        for number, group in enumerate(groups, 1)
        for key in group
    ]


def _public_keys_in(value: str, key: str) -> str:
    """Return the age recipients of a value that is a whole encrypted file, or a line of a dotenv file's metadata."""
    text = value if CIPHERTEXT in value or re.fullmatch(PUBLIC_KEY, value) else searchable(value)
    is_metadata = CIPHERTEXT in text or key.startswith(ENV_METADATA)
    return "".join(f" for {found[0]}" for found in re.finditer(PUBLIC_KEY, text)) if is_metadata else ""
