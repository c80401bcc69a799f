"""Builds a unit's folder with kustomize, reading nothing outside the repository."""

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from krm_sdk import Document, KrmError, KubeObject, Result
from krmkit.kube.kustomization import entries_of
from krmkit.model.gap import GapError
from krmkit.root import Root

from .builds import FetchChart, Options
from .charts.contents import doubts_of, rendered_objects, values_file
from .charts.made_up import built_with_made_up
from .folders import CHART_FILE, IgnoreRules, folder_entries
from .kustomize.build import build_kustomization
from .planned_units import Contents


class Additions(NamedTuple):
    """What a manager adds to a folder's kustomization."""

    fields: Mapping[str, Any] = {}
    # From the folder.
    components: Sequence[str] = ()
    ignores_missing_components: bool = False
    # Whether `helmCharts` are rendered, and what fetches the remote ones.
    runs_helm: bool = False
    fetch_chart: FetchChart | None = None

    @property
    def key(self) -> str:
        return KubeObject(self._replace(fetch_chart=None)._asdict()).to_yaml() if self.fields or self.components else ""


class _CommittedFiles(IgnoreRules):
    """Flux's ignore rules, on a checkout from which git's ignored files are absent."""

    def ignores(self, path: str) -> bool:
        return self.root.hides(os.path.abspath(path)) or super().ignores(path)


def build_folder(root: Root, folder: str, additions: Additions, ignore: str = "") -> Contents:
    """Build a folder of the repository. `ignore` is a GitRepository's own list of what to leave out."""
    return _build(root, root, folder, additions, ignore, {})


def build_artifact(root: Root, files: Mapping[str, str], folder: str, additions: Additions) -> Contents:
    """Build a folder of an artifact. `files` has each of its paths, with the repository's file that stands there."""
    with tempfile.TemporaryDirectory(prefix="krmkit-") as scratch:
        artifact = Root.of_repository(scratch)
        for path, file in files.items():
            os.makedirs(os.path.dirname(target := artifact.absolute(path)), exist_ok=True)
            shutil.copyfile(root.resolve(file), target)
        return _build(root, artifact, folder, additions, "", files)


def _build(root: Root, top: Root, folder: str, additions: Additions, ignore: str, names: Mapping[str, str]) -> Contents:
    """Build a folder of `top`, and name its files from the repository's root, by `names` where they differ."""

    def name_of(path: str) -> str:
        inner = os.path.relpath(path, top.base) if os.path.isabs(path) else path
        return names.get(inner, inner)

    def relative(result: Result) -> Result:
        whole = "the artifact" if top is not root else "the repository" if top.path == top.base else "its source"
        message, advice = (
            one.replace(top.path + "/", "").replace(top.path, whole) for one in (result.message, result.advice)
        )
        return replace(
            result,
            message=message,
            advice=advice,
            location=replace(result.location, file=name_of(result.location.file)),
        )

    try:
        return _contents(root, top, folder, additions, ignore, name_of)
    except KrmError as error:
        raise type(error).from_results(map(relative, error.results)) from None


def _contents(
    root: Root, top: Root, folder: str, additions: Additions, ignore: str, name_of: Callable[[str], str]
) -> Contents:
    start = top.absolute(folder)
    if not os.path.isdir(top.resolve(folder)):
        raise KrmError(f"there is no folder {folder}", advice="correct the path")
    components = [os.path.normpath(os.path.join(start, path)) for path in additions.components]
    components = [path for path in components if os.path.exists(path) or not additions.ignores_missing_components]
    fields = {**additions.fields, **({"components": components} if components else {})}
    entries = folder_entries(start, _CommittedFiles(top, ignore))
    if not entries and not components:
        if folder_entries(start, _CommittedFiles(top, "!*")):
            raise GapError("its source's ignore rules leave out all that its folder holds")
        return Contents([], [])
    options = Options(top, leaves_out_charts=True, leaves_out_remote=True, loads_within=top)
    options = options._replace(runs_helm=additions.runs_helm, fetch_chart=additions.fetch_chart)
    built = built_with_made_up(partial(build_kustomization, entries, fields=fields, folder=start), options)
    places = [(gap, replace(gap.at, file=name_of(gap.at.file))) for gap in built.left_out]
    return Contents(
        [(item, name_of(built.origins[item.source].file or start)) for item in built.objects],
        [name_of(file) for file in built.files],
        [replace(gap, at=at, what=f"{at.file}:{at.line}") for gap, at in places] + doubts_of(built, folder),
        _chart_values(root, [*map(name_of, built.with_charts)], [*map(name_of, built.files)]),
        built.unrendered_charts,
        rendered_objects(built),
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
