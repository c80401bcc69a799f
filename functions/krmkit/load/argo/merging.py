"""Merges documents, and keeps each scalar as it is written."""

from typing import Any

from krm_sdk import View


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
