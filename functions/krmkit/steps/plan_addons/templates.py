"""Templates in the user's free-form settings: chart values, and what is merged into a generated spec."""

from collections.abc import Iterator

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
    """For an object that belongs to no one cluster: a copy without the top-level fields that hold a template."""
    copy = editable_copy(settings)
    for field in {scalar.field_path[1] for scalar in templates_in(copy)}:
        copy.remove(field)
    return copy
