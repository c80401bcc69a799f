"""Lays the user's settings over others, as they are written."""

from collections.abc import Mapping

from krm_sdk import Results, View


def merge(into: View, over: View) -> None:
    """Maps merge, and anything else replaces."""
    for key in over.keys():
        if over.is_map(key) and into.is_map(key):
            merge(into.at(key), over.at(key))
        else:
            into.set(key, value=over.at(key))


def refuse_owned_fields(settings: View, owned: Mapping[str, str], results: Results) -> None:
    """`owned` has the reason for each dotted path that the settings may neither set nor wipe out from above."""
    for path, reason in owned.items():
        *parents, last = path.split(".")
        view = settings
        for key in parents:
            if not view.is_map(key):
                break
            view = view.at(key)
        else:
            key = last
        if view.has(key) and not any(result.location == view.at(key).location for result in results):
            results.error(f"{reason}; remove this setting", view.at(key))
