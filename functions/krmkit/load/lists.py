"""Finds the parts of a `kind: List` that are lost when it is unwrapped into its items."""

import re
from collections.abc import Iterable, Iterator

from krm_sdk import KubeObject, Results, View, parse_objects
from krmkit.sops import CIPHERTEXT, has_sops_block


def parts_beside_items(data: bytes, source: str) -> Iterator[View]:
    """Yield each empty List in the file, and each field of a List that says more than its type and its items."""
    for wrapper in _lists(parse_objects(data, source=source, unwrap=False)):
        if not wrapper.get("items"):
            yield wrapper
        for key in wrapper.keys():
            value = None if key in ("apiVersion", "kind", "items") else wrapper.get(key)
            # kubectl gives every List `metadata: {resourceVersion: ""}`.
            if value not in (None, {}, {"resourceVersion": ""}, {"resourceVersion": "", "selfLink": ""}):
                yield wrapper.at(key)


def warn_of_dropped_fields(data: bytes, source: str, results: Results) -> None:
    for part in parts_beside_items(data, source) if re.search(rb"""kind["']?\s*:\s*["']?\w*List\b""", data) else ():
        if part.field_path[-1:] == ("metadata",):
            results.warning("a List is written as its items, so its metadata is left out; move that to the items", part)


def items_of_encrypted_lists(objects: list[KubeObject], data: bytes, source: str) -> list[KubeObject]:
    """Return those of a file's objects whose ciphertext only the `sops` block of a List opens."""
    keyless = [item for item in objects if item.may_contain(CIPHERTEXT) and not has_sops_block(item)]
    if keyless and any(each.has("sops") for each in _lists(parse_objects(data, source=source, unwrap=False))):
        return keyless
    return []


def _lists(documents: Iterable[View]) -> Iterator[View]:
    for document in documents:
        kind = document.get("kind")
        if not (isinstance(kind, str) and kind.endswith("List") and document.has("items")):
            continue
        items = document.get("items")
        kinds = [item.get("kind") if isinstance(item, dict) else None for item in items] if type(items) is list else []
        if kind == "List" or (kinds and all(each == kind.removesuffix("List") for each in kinds)):
            yield document
            yield from _lists(document.each("items"))
