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
        yield from (wrapper.at(key) for key in wrapper.keys() if _says_more(wrapper, key))


def warn_of_dropped_fields(data: bytes, source: str, results: Results) -> None:
    count = len(re.findall(rb"""kind["']?\s*:\s*["']?\w*List\b""", data))
    documents = parse_objects(data, source=source, unwrap=False) if count else []
    # A List can be very large, so its items are parsed only if one of them may be a List too.
    may_nest = count > sum(str(document.get("kind")).endswith("List") for document in documents)
    for wrapper in (one for one in _lists(documents, may_nest=may_nest) if _says_more(one, "metadata")):
        problem = "a List is written as its items, so its metadata is left out; move that to the items"
        results.warning(problem, wrapper.at("metadata"))


def _says_more(wrapper: View, key: str) -> bool:
    value = None if key in ("apiVersion", "kind", "items") else wrapper.get(key)
    # kubectl gives every List `metadata: {resourceVersion: ""}`.
    return value not in (None, {}, {"resourceVersion": ""}, {"resourceVersion": "", "selfLink": ""})


def items_of_encrypted_lists(objects: list[KubeObject], data: bytes, source: str) -> list[KubeObject]:
    """Return those of a file's objects whose ciphertext only the `sops` block of a List opens."""
    keyless = [item for item in objects if item.may_contain(CIPHERTEXT) and not has_sops_block(item)]
    if keyless and any(each.has("sops") for each in _lists(parse_objects(data, source=source, unwrap=False))):
        return keyless
    return []


def _lists(documents: Iterable[View], *, may_nest: bool = True) -> Iterator[View]:
    for document in documents:
        kind = document.get("kind")
        if not (isinstance(kind, str) and kind.endswith("List") and document.has("items")):
            continue
        items = None if kind == "List" else document.get("items")
        kinds = [item.get("kind") if isinstance(item, dict) else None for item in items] if type(items) is list else []
        if kind == "List" or (kinds and all(each == kind.removesuffix("List") for each in kinds)):
            yield document
            yield from _lists(document.each("items") if may_nest else [])
