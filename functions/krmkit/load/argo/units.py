"""The units that an Argo CD Application declares: one for each source."""

import re
from collections.abc import Callable, Hashable, Iterator
from functools import partial

import msgspec

from krm_sdk import KubeObject, View
from krmkit.model.gap import GapError
from krmkit.model.resource import GivenValues, Resource

from ..chart_units import chart_contents, recipe_of
from ..checkout import Checkout, normal_path, normal_url, revision_of
from ..own_urls import argo_sources, require_this_revision
from ..planned_units import Contents, PlannedUnit
from .charts import helm_plan
from .directories import read_directory
from .kustomizations import build_environment, build_kustomization
from .sources import discovered_tool, read_source

_HERE = ("https://kubernetes.default.svc", "in-cluster", "")


def destination_of(application: KubeObject) -> str | None:
    """Return the name of an Application's destination, or None for the cluster that holds the Application."""
    place = application.at("spec", "destination")
    # A login or a query may hold a password.
    server = re.sub(r"(?s)^(\w+://)?(?:.*@)?([^?#]*).*", r"\1\2", place.get_str("server", default=""))
    name = place.get_str("name") or server.rstrip("/")
    return None if name in _HERE or name.startswith(_HERE[0]) else name.removeprefix("https://")


def argo_units(
    declaration: Resource, home: str, checkout: Checkout, urls: set[str]
) -> Iterator[tuple[str, Callable[[], PlannedUnit]]]:
    """Yield the name of each source's unit, with a function that makes it, so that one error hides no other source."""
    sources = argo_sources(declaration.item)
    for number, source in enumerate(sources):
        if source.has("path") or source.has("chart") or not source.has("ref"):
            name = str(declaration.item.location) + (f" source {number + 1}" if len(sources) > 1 else "")
            yield name, partial(_unit, name, source, declaration, home, checkout, urls)


def _unit(
    name: str, written: View, declaration: Resource, home: str, checkout: Checkout, urls: set[str]
) -> PlannedUnit:
    def is_ours(entry: View) -> bool:
        return normal_url(entry.get_str("repoURL", default="")) in urls

    application = declaration.item
    folder = normal_path(written.get_str("path"))
    is_local = is_ours(written) and not written.has("chart")
    if "{{" in folder + str(application.get("spec", "destination")) + written.get_str("repoURL", default=""):
        raise GapError("its path or destination has a template that is not evaluated here")
    if is_local:
        require_this_revision(revision_of(written), folder, checkout)
    source, override_files, named = read_source(written, application, folder if is_local else None, checkout.root)
    tool = named or ("helm" if source.get("chart") else discovered_tool(folder, checkout.root) if is_local else None)
    variables = build_environment(application, source)
    of_chart: Hashable = None
    values = list[GivenValues]()
    if tool == "plugin":
        raise GapError("a plugin builds it")
    if tool == "helm":
        refs = {f"${entry.get_str('ref')}" for entry in argo_sources(application) if is_ours(entry)}
        plan, values = helm_plan(source, folder if is_local else None, refs, variables, declaration, checkout)
        build, of_chart = partial(chart_contents, name, plan, values, checkout), recipe_of(name, plan, values)
    elif not is_local:
        raise GapError("its source is another repository")
    elif tool == "kustomize":
        build = partial(build_kustomization, folder, source.at("kustomize"), variables, checkout)
    else:
        build = partial(read_directory, folder, source.at("directory"), checkout)
    # A build may have sorted the source's keys.
    text = msgspec.json.encode(source.get(), order="sorted")
    return PlannedUnit(
        name=name,
        folder=folder,
        cluster=destination_of(application) or home,
        recipe=(tool, text, of_chart, tuple(variables.values()) * (b"$" in text), *override_files),
        declared_by=declaration,
        # A plugin that discovers its own folders may decrypt them.
        is_decrypted=None if checkout.has_argo_plugin else False,
        is_kustomized=tool == "kustomize",
        values=values,
        build=partial(_also_reading, build, override_files),
    )


def _also_reading(build: Callable[[], Contents], files: list[str]) -> Contents:
    built = build()
    return built._replace(files=[*built.files, *files])


def entry_unit(folder: str, checkout: Checkout) -> PlannedUnit:
    """Return the unit of the manifests that lie directly in a folder of Applications."""
    build = partial(read_directory, folder, KubeObject({}), checkout)
    return PlannedUnit(name=folder, folder=folder, recipe=("entry", folder), is_kustomized=False, build=build)
