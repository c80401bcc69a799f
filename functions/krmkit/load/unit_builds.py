"""Builds a unit's folder with kustomize, reading nothing outside the repository."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from krm_sdk import Document, KrmError, KubeObject, Location, Result
from krmkit.kube.kustomization import entries_of, is_remote
from krmkit.root import Root

from .builds import Build, FetchChart, Options, RunSteps
from .charts.contents import doubts_of, rendered_objects, values_file
from .charts.made_up import built_with_made_up
from .folders import CHART_FILE
from .kustomize.build import build_kustomization
from .planned_units import Contents

# Takes a unit's absolute folder. Returns what to build, and the fields to add to its kustomization.
Plan = Callable[[str], tuple[list[str], dict[str, Any]]]


class Additions(NamedTuple):
    """What a manager adds to a folder's kustomization."""

    fields: Mapping[str, Any] = {}
    # From the folder.
    components: Sequence[str] = ()
    ignores_missing_components: bool = False
    # Whether `helmCharts` are rendered, and what fetches the remote ones.
    runs_helm: bool = False
    fetch_chart: FetchChart | None = None
    run_steps: RunSteps | None = None

    @property
    def key(self) -> str:
        return (
            KubeObject(self._replace(fetch_chart=None, run_steps=None)._asdict()).to_yaml()
            if self.fields or self.components
            else ""
        )

    def merged(self, folder: str, exists: Callable[[str], bool]) -> dict[str, Any]:
        """Return the fields with the components, for the folder at this absolute path."""
        components = [one if is_remote(one) else os.path.normpath(os.path.join(folder, one)) for one in self.components]
        components = [path for path in components if not self.ignores_missing_components or exists(path)]
        return {**self.fields, **({"components": components} if components else {})}


def build_folder(root: Root, folder: str, additions: Additions) -> Contents:
    """Build a folder of the repository that has a kustomization."""
    options = Options(
        root, runs_helm=additions.runs_helm, fetch_chart=additions.fetch_chart, run_steps=additions.run_steps
    )
    return build_unit(root, options, folder, lambda start: ([start], additions.merged(start, os.path.exists)), {})


def build_unit(root: Root, options: Options, folder: str, plan: Plan, names: Mapping[str, str]) -> Contents:
    """Build a folder of the options' root. Name its files from the repository's, and by `names` where they differ."""
    top = options.root or root

    def name_of(path: str) -> str:
        inner = os.path.relpath(path, top.base) if os.path.isabs(path) else path
        return names.get(inner, inner)

    def relative(result: Result) -> Result:
        whole = "the repository" if top.path == root.path else "its source"
        message, advice = (
            one.replace(top.path + "/", "").replace(top.path, whole) for one in (result.message, result.advice)
        )
        return replace(
            result,
            message=message,
            advice=advice,
            location=replace(result.location, file=name_of(result.location.file)),
        )

    def place(at: Location) -> Location:
        return replace(at, file=name_of(at.file))

    start = top.absolute(folder)
    options = options._replace(leaves_out_charts=True, leaves_out_remote=True, loads_within=top, goes_on=True)
    try:
        entries, fields = plan(start)
        build = partial(build_kustomization, entries, fields=fields, folder=start)
        built = built_with_made_up(build, options) if entries or fields else Build(start)
    except KrmError as error:
        raise type(error).from_results(map(relative, error.results)) from None
    gaps = [replace(gap, at=place(gap.at)) for gap in built.left_out]
    gaps = [replace(gap, what=f"{gap.at.file}:{gap.at.line}" if gap.at.file else f"a part of {folder}") for gap in gaps]
    return Contents(
        [(item, name_of(built.origins[item.source].file or start)) for item in built.objects],
        [name_of(file) for file in built.files],
        gaps + doubts_of(built, folder),
        _chart_values(root, [*map(name_of, built.with_charts)], [*map(name_of, built.files)]),
        built.unrendered_charts,
        rendered_objects(built),
        faults=list(map(relative, built.faults)),
        remote_entries=list(map(place, built.remote_entries)),
        dropped_fields=list(map(place, built.dropped_fields)),
        leaves_encrypted=built.leaves_encrypted,
    )


def _chart_values(root: Root, kustomizations: list[str], read: list[str]) -> list[KubeObject]:
    """Return the values.yaml of each chart that was read, these kustomizations, and their charts' values files."""
    files = [f"{file.removesuffix(CHART_FILE)}values.yaml" for file in read if file.endswith(f"/{CHART_FILE}")]
    files = [file for file in files if file in read]
    for file in filter(root.is_file, dict.fromkeys(kustomizations)):
        kustomization = Document.parse(root.read(file), source=file)
        named = (entries_of(kustomization, "helmCharts", key) for key in ("valuesFile", "additionalValuesFiles"))
        paths = (os.path.join(os.path.dirname(file), str(entry.get())) for entries in named for entry in entries)
        files += [file, *(os.path.normpath(path) for path in paths if root.is_file(path))]
    return [values_file(root, file) for file in dict.fromkeys(files)]
