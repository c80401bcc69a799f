"""Renders the chart of an Application, of a HelmRelease or of an entry, with no key."""

import os
import tempfile
from functools import partial

from msgspec.structs import replace

from krm_sdk import Document, KrmError, KubeObject, Location, dump_objects, parse_objects
from krmkit.files import read_bytes
from krmkit.model.gap import Gap, GapError
from krmkit.model.resource import GivenValues, UnrenderedChart
from krmkit.root import Root

from .builds import Build, Options
from .charts.contents import gaps_of, named_from_root, rendered_objects, values_file
from .charts.dependencies import NOT_FETCHED, add_dependencies, unpack_onto_stage
from .charts.files import Release, check_releases
from .charts.made_up import built_with_made_up, may_vary
from .charts.plans import APPS_CHART, Plan
from .charts.staging import VALUES_FILE, copy_chart, needs_decrypting, require_helm, stage_values
from .charts.templates import by_template, render
from .checkout import Checkout
from .folders import CHART_FILE
from .kustomize.build import build_kustomization
from .planned_units import Contents, PlannedUnit
from .source_artifact import SourceArtifact
from .stage import Stage
from .workspace import Workspace

_MOST_BYTES = 16 * 2**20
_MOST_BYTES_IN_ALL = 128 * 2**20


def chart_unit(name: str, plan: Plan, values: list[GivenValues], checkout: Checkout) -> PlannedUnit:
    """Return a chart's unit. `values` are the fields from which the plan's texts and flags come."""
    return PlannedUnit(
        name=name,
        folder=plan.chart if isinstance(plan.chart, str) else os.curdir,
        # Its gaps name the unit.
        recipe=(plan, name),
        is_kustomized=False,
        values=values,
        build=partial(chart_contents, name, plan, values, checkout),
    )


def chart_contents(name: str, plan: Plan, values: list[GivenValues], checkout: Checkout) -> Contents:
    """Return a chart's objects, and its values files. What is remote and not fetched gives only those files."""
    root, chart = checkout.root, plan.chart
    own = [f"{chart}/{CHART_FILE}", *filter(root.is_file, [f"{chart}/{VALUES_FILE}"])] if isinstance(chart, str) else []
    if own and not root.has(own[0]):
        raise KrmError(f"the repository has no chart at {chart}", advice="correct the path")
    given = [one.path for one in plan.files if not one.is_in_chart]
    artifact = SourceArtifact(root.of_source(plan.source[0]), plan.source[1]) if plan.source else None
    if artifact:
        for path in (*own[:1], *given):
            artifact.resolve(path)
    files = list(dict.fromkeys(map(os.path.normpath, [*own, *given])))
    single = {one.path for one in plan.files if one.name}
    companions = [values_file(root, path) for path in files if path not in single]
    label = os.path.basename(chart) if isinstance(chart, str) else chart.name if chart else ""
    unrendered = Contents([], files, [], companions, [UnrenderedChart(label, plan.namespace)])
    if chart is None:
        return unrendered
    if not (checkout.fetch_chart or (own and _has_templates(checkout, str(chart)))):
        # The values of argocd-apps say all that it makes.
        if label == APPS_CHART or (own and not _has_dependencies(checkout, str(chart))):
            return unrendered
        why = "it is remote, so only its values were checked"
        return unrendered._replace(gaps=[Gap(what=f"the chart of {name}", why=why, advice=NOT_FETCHED)])
    in_files = [GivenValues.of_file(item) for item in companions[bool(own) :]]
    # A chart of another repository, which the user has named, is confined to that one.
    root = artifact or root.holder_of(str(chart))
    options = Options(root, runs_helm=True, fetch_chart=checkout.fetch_chart, has_lookup=plan.has_lookup)
    try:
        built = built_with_made_up(partial(_build, checkout, plan, [*in_files, *values]), options)
    except GapError as error:
        result, at = error.results[0], Location(file=own[0], line=1) if own else Location()
        gap = Gap(what=name, why=result.problem, advice=result.advice, at=at)
        return unrendered._replace(files=[*files, *(checkout.below(str(chart)) if own else ())], gaps=[gap])
    except KrmError as error:
        raise KrmError.from_results(named_from_root(result, root) for result in error.results) from None
    missing = built.unrendered_charts or [UnrenderedChart(label)] * bool(built.lacks_values)
    name_of = partial(os.path.relpath, start=root.base)
    return Contents(
        [(item, name_of(file) if (file := built.origins[item.source].file) else "") for item in built.objects],
        list(dict.fromkeys([*files, *map(name_of, built.files)])),
        gaps_of(built, root, name),
        companions,
        [replace(one, namespace=plan.namespace) for one in missing],
        rendered_objects(built),
    )


def _has_templates(checkout: Checkout, folder: str) -> bool:
    """Return whether a chart's folder holds more than settings for remote dependencies."""
    has_parts = any(checkout.root.is_folder(f"{folder}/{name}") for name in ("templates", "crds", "charts"))
    return has_parts or b"file://" in checkout.read(os.path.normpath(f"{folder}/{CHART_FILE}"))


def _has_dependencies(checkout: Checkout, folder: str) -> bool:
    files = (os.path.normpath(f"{folder}/{name}") for name in (CHART_FILE, "requirements.yaml"))
    return any(b"repository" in checkout.read(file) for file in files if checkout.root.is_file(file))


def _build(checkout: Checkout, plan: Plan, values: list[GivenValues], options: Options) -> Build:
    root = checkout.root
    build = Build(root.absolute(plan.chart) if isinstance(plan.chart, str) else os.sep)
    build.lacks_values = plan.lacks_values
    with Stage() as stage:
        work = Workspace(options, stage, build)
        require_helm(work, Location())
        chart, fetched = _stage_chart(work, plan)
        flags = [f"--namespace={plan.namespace}", *_values_flags(work, root, plan, chart, fetched), *plan.flags]
        release = Release(chart, flags, values, plan.release, plan.validates)
        check_releases(work, [release])
        output = render(work, release, ["--skip-tests", *["--include-crds"] * plan.includes_crds])
    # One line of a template can print any amount, and each object takes many times its text in memory.
    if len(output) > _MOST_BYTES:
        raise GapError(f"its chart renders more than the limit of {_MOST_BYTES >> 20} MiB")
    if checkout.rendered_bytes > _MOST_BYTES_IN_ALL:
        problem = f"the repository's charts render more than the limit of {_MOST_BYTES_IN_ALL >> 20} MiB"
        raise GapError(problem, advice="check one cluster at a time, with --entry")
    checkout.rendered_bytes += 0 if options.has_later_clock else len(output)
    build.may_vary = may_vary(work.chart_texts)
    own = os.path.join(chart, CHART_FILE)
    name = Document.parse(fetched.get(CHART_FILE) or read_bytes(own), source=own).get_text("name") or "chart"
    for template, text in by_template(output):
        file = next((one for one in (build.source_of(os.path.join(chart, template)), own) if one in build.files), "")
        try:
            objects = [item for item in parse_objects(text) if item.get()]
        except KrmError:
            why = f"{template} gives YAML that is not read here, as with a repeated key, so that was left out"
            build.left_out.append(Gap(why=why, at=Location(file=file, line=1)))
            build.unrendered_charts.append(UnrenderedChart(name))
            continue
        if not all(item.kind for item in objects):
            refuse = GapError if build.lacks_values or build.unrendered_charts else KrmError
            raise refuse(f"{template} gives a document with no kind", Location(file=file, line=1), advice="correct it")
        for item in objects:
            build.add(item, file, "helm template")
    for fields in plan.post_renderers if build.objects else ():
        build.objects = _post_rendered(build.objects, Document.parse(fields))
    build.charts = dict.fromkeys(build.objects, name)
    return build


def _stage_chart(work: Workspace, plan: Plan) -> tuple[str, dict[str, bytes]]:
    """Return where the chart is staged, and its files if it was fetched."""
    if isinstance(plan.chart, str):
        chart = work.resolve(plan.chart)
        copy_chart(work, chart, Location())
        add_dependencies(work, chart, chart)
        return chart, {}
    assert plan.chart and work.options.fetch_chart
    archive, chart = work.options.fetch_chart(plan.chart), os.sep + work.stage.new_name()
    try:
        return chart, unpack_onto_stage(work, archive, chart, Location())
    except KrmError as error:
        raise GapError(f"its chart cannot be read: {error.results[0].problem}") from None


def _values_flags(work: Workspace, root: Root, plan: Plan, chart: str, fetched: dict[str, bytes]) -> list[str]:
    contents: list[tuple[str, bytes]] = []
    for file in plan.files:
        if file.is_in_chart and file.path in fetched:
            contents.append((file.name, fetched[file.path]))
        elif not file.is_in_chart:
            contents.append((file.name, root.read(file.path)))
        elif not file.is_optional:
            raise KrmError(f"the chart has no {file.path}", advice="correct the name of the values file")
    if plan.replaces_defaults and contents:
        work.stage.write(os.path.join(chart, VALUES_FILE), b"")
    flags = []
    for name, content in [*contents, *(("", text.encode()) for text in plan.texts)]:
        if not name:
            work.aliases.count(content, Location())
            needs_decrypting(work, content)
        work.chart_texts.append(content)
        staged = work.stage.mirror(stage_values(work, content))
        flags.append(f"--set-file={name}={staged}" if name else f"--values={staged}")
    return flags


def _post_rendered(objects: list[KubeObject], fields: Document) -> list[KubeObject]:
    """Return the objects after one pass of kustomize, each with the source that it had."""
    with tempfile.TemporaryDirectory(prefix="krmkit-") as scratch:
        root = Root.of_repository(scratch)
        sources = {root.absolute(f"{number}.yaml"): item for number, item in enumerate(objects)}
        for path, item in sources.items():
            with open(path, "x", encoding="utf-8") as file:
                file.write(dump_objects([item]))
        try:
            added = {key: fields.at(key) for key in fields.keys()}
            built = build_kustomization(list(sources), Options(root, loads_within=root), added, folder=root.path)
        except KrmError as error:
            # What a patch is for may be rendered only on a real cluster.
            problem = error.results[0].problem.replace(root.path, "")
            raise GapError(f"its post-renderer fails on what the chart renders here: {problem}") from None
    for item in built.objects:
        item.source = sources.get(built.origins[item.source].file, objects[0]).source
    return built.objects
