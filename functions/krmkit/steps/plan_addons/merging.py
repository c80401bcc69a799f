"""Lays the user's settings over others, as they are written."""

from collections.abc import Mapping

from krm_sdk import Results, View

from .templates import check_templates


def merge(into: View, over: View) -> None:
    """Maps merge, and anything else replaces."""
    for key in over.keys():
        if over.is_map(key) and into.is_map(key):
            merge(into.at(key), over.at(key))
        else:
            into.set(key, value=over.at(key))


def check_fields(settings: View, owned: Mapping[str, str], free: str, results: Results) -> None:
    """Check the settings for a generated spec.

    `owned` has the reason for each dotted path that they may neither set nor replace from above. `free` lists the
    spec's other fields.
    """
    refused: dict[tuple[str, ...], str] = {}
    for dotted, reason in owned.items():
        path = tuple(dotted.split("."))
        depth = next((depth for depth in range(1, len(path)) if not settings.is_map(*path[:depth])), len(path))
        if settings.has(*path[:depth]):
            refused.setdefault(path[:depth], reason)
    for path, reason in refused.items():
        results.error(f"{reason}; remove this setting", settings.at(*path))
    check_templates(settings, results)
    for key in settings.keys():
        if key not in owned and key not in free.split():
            results.warning("krmkit does not know this field of the spec; check its spelling", settings.at(key))
