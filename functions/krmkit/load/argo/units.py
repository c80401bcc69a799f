"""The units that an Argo CD Application declares: one for each source."""

import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial

import msgspec

from krm_sdk import KrmError, KubeObject, View
from krmkit.model.gap import Gap, GapError
from krmkit.model.resource import GivenValues, Resource, Unit

from ..builds import DEFAULT_NAMESPACE
from ..chart_units import chart_contents
from ..checkout import Checkout, normal_path, revision_of
from ..own_urls import argo_sources, require_this_revision
from ..planned_units import Contents, PlannedUnit
from .charts import helm_plan
from .destinations import destination_of
from .directories import read_directory
from .kustomizations import build_environment, build_kustomization
from .needs import Needs, needs_of
from .plugin_builds import after_steps, read_file, read_plain_folder, with_values_of_plugin
from .plugins import choose_tool, plugin_variables
from .sources import elsewhere, known_part, read_source, rests_on_a_default_name, top_of

_UNKNOWN_OPTIONS = "some of its options depend on parameters that are not known"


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
    def top(entry: View) -> str | None:
        return top_of(entry.get_str("repoURL", default=""), checkout, urls)

    application = declaration.item
    written, is_whole = known_part(written, declaration)
    start = None if written.get("chart") else top(written)
    folder = normal_path(f"{start or '.'}/{written.get_str('path', default='')}")
    local = folder if start else None
    if local:
        require_this_revision(revision_of(written), folder, checkout)
    source, also_read, named = read_source(written, application, local, checkout.root)
    variables = plugin_variables(source, build_environment(application, source))
    tool, plugin, is_sure = choose_tool(source, named, local, variables, checkout)
    program = plugin.program if plugin else None

    of_chart: Hashable = None
    values: list[GivenValues] = []
    if tool == "helm":
        source = with_values_of_plugin(source, variables) if plugin else source
        refs = {f"${entry.get_str('ref')}": one for entry in argo_sources(application) if (one := top(entry))}
        refs[""] = start or os.curdir
        plan, values = helm_plan(source, local, refs, variables, declaration, checkout)
        if not is_whole or "{{" in plan.namespace:
            namespace = DEFAULT_NAMESPACE if "{{" in plan.namespace else plan.namespace
            plan = plan._replace(lacks_values=_UNKNOWN_OPTIONS, namespace=namespace)
        build, of_chart = partial(chart_contents, name, plan, values, checkout), (plan, name)
    elif tool == "kustomize":
        build = partial(build_kustomization, folder, source.at("kustomize"), variables, checkout, start or os.curdir)
    elif plugin and program == "sops":
        build = partial(read_file, normal_path(f"{folder}/{plugin.argument}"), checkout)
    elif plugin:
        build = partial(read_plain_folder, folder, variables, checkout)
    else:
        build = partial(read_directory, folder, source.at("directory"), checkout)
    if program == "krmkit":
        build = partial(after_steps, build, folder, checkout)

    needs = needs_of(start, folder, source, tool, plugin, checkout) if start and is_sure else Needs([], [], [])
    also_read += needs.files
    gaps = [_UNKNOWN_OPTIONS] * (not is_whole) + ["a plugin may build it in place of Argo CD"] * (not is_sure)
    # Whatever builds it, a missing folder is a fault.
    is_doubtful = (bool(gaps) and checkout.root.is_folder(folder)) or rests_on_a_default_name(source, declaration)
    problems = needs.faults + [GapError("; ".join(gaps))] * bool(gaps)
    if tool == "helm" and plan.chart is None:
        problems.append(elsewhere())
    # A build may have sorted the source's keys.
    text = msgspec.json.encode(source.get(), order="sorted")
    environment = tuple(variables.values()) if b"$" in text else ()
    return PlannedUnit(
        name=name,
        folder=folder,
        cluster=destination_of(application) or home,
        recipe=(start, tool, plugin, text, of_chart, environment, is_doubtful, *also_read),
        declared_by=declaration,
        is_decrypted=None if program == "sops" or not is_sure else False,
        is_kustomized=tool == "kustomize",
        values=values,
        needs=needs.settings,
        build=partial(_built, build, also_read, is_doubtful=is_doubtful),
        problems=problems,
    )


def _built(build: Callable[[], Contents], also_read: list[str], *, is_doubtful: bool) -> Contents:
    """Run a build. If Argo CD may well build something else, a failure is only a gap."""
    try:
        built = build()
    except KrmError as error:
        raise (GapError.from_results(error.results) if is_doubtful else error) from None
    if is_doubtful:
        gaps = [
            Gap(what=f"{one.location.file}:{one.location.line}", why=one.problem, at=one.location)
            for one in built.faults
        ]
        built = built._replace(faults=[], gaps=built.gaps + gaps)
    return built._replace(files=[*built.files, *also_read])


def drop_overridden(units: Sequence[Unit], built: Unit) -> None:
    """Remove each object that a later source of this unit's Application has too. Argo CD applies only the last."""
    application = built.declared_by
    if application is None or not application.item.is_list("spec", "sources"):
        return
    default = application.item.get_text("spec", "destination", "namespace") or ""

    def key(item: KubeObject) -> tuple[str, ...]:
        return item.group, item.kind, "" if item.is_cluster_scoped else item.namespace or default, item.name

    later: set[tuple[str, ...]] = set()
    for unit in (one for one in reversed(units) if one.declared_by is application):
        unit.resources[:] = [one for one in unit.resources if key(one.item) not in later]
        later.update(key(one.item) for one in unit.resources if one.item.name)


def entry_unit(folder: str, checkout: Checkout) -> PlannedUnit:
    """Return the unit of the manifests that lie directly in a folder of Applications."""
    build = partial(read_directory, folder, KubeObject({}), checkout)
    return PlannedUnit(name=folder, folder=folder, recipe=("entry", folder), is_kustomized=False, build=build)
