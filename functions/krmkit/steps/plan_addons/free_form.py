"""Checks, fills in and merges free-form settings: chart values, and fields for a generated spec."""

from collections.abc import Iterator, Mapping

from krm_sdk import Document, Results, View
from krmkit.definitions import is_template
from krmkit.steps.engine.step import Step

from .target import Target


def _texts(settings: View) -> Iterator[tuple[View, str]]:
    return ((view, view.get_text() or "") for view in settings.walk() if not view.is_map() and not view.is_list())


def templates_in(settings: View) -> Iterator[View]:
    return (scalar for scalar, text in _texts(settings) if is_template(text))


def check_templates(settings: View, results: Results) -> None:
    """Report the templates that are not in a string value, where nothing fills them in."""
    for view in settings.walk():
        keys = view.keys() if view.is_map() else []
        # YAML reads a bare {cluster.name} as a map with one empty key.
        if len(keys) == 1 and view.get(keys[0]) is None and is_template(f"{{{keys[0]}}}"):
            place = ", and put it in clusterValues" if settings.field_path[-1] == "values" else ""
            results.error(f"without quotes this template is a map; quote it{place}", view)
        for key in filter(is_template, keys):
            results.warning("a template in a key is not filled in; write the key out", view.at(key))


def editable_copy(settings: View) -> View:
    document = Document()
    document.set("settings", value=settings)
    return document.at("settings")


def filled_copy(settings: View, target: Target, step: Step) -> View:
    if not settings.keys():
        return settings
    copy = editable_copy(settings)
    for scalar, text in _texts(copy):
        if "{" in text and (filled := target.expand(text, step, settings.at(*scalar.field_path[1:]).location)) != text:
            scalar.set(value=filled)
    return copy


def without_templates(settings: View) -> View:
    """Return a copy without the top-level fields that hold a template, for an object that clusters share."""
    copy = editable_copy(settings)
    for field in {scalar.field_path[1] for scalar in templates_in(copy)}:
        copy.remove(field)
    return copy


def merge(into: View, over: View) -> None:
    """Merge `over` into `into`. Maps merge, and any other value replaces."""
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
