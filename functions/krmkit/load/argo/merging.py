"""Reads and merges documents, and keeps each scalar as it is written."""

from typing import Any

from krm_sdk import Document, Location, View, parse_documents

from ..aliases import AliasBudget


def first_document(content: str | bytes, file: str = "") -> Document:
    """Return a text's first document, which is all that Argo CD reads. Refuse one whose aliases multiply."""
    AliasBudget().count(content, Location(file=file))
    return next(iter(parse_documents(content, source=file)), Document())


def merge_patch(base: Any, patch: View) -> Any:
    """Apply a JSON merge patch to a view, or to an earlier result: maps merge, null removes, and the rest replaces."""
    if not patch.is_map():
        return patch
    if isinstance(base, View):
        base = {key: base.at(key) for key in base.keys()} if base.is_map() else {}
    merged = dict(base or {})
    for key in patch.keys():
        if patch.get(key) is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), patch.at(key))
    return merged
