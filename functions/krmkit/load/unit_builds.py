"""Builds a unit's folder with kustomize, reading nothing outside the repository."""

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from krm_sdk import Document, KrmError, KubeObject, Location, Result, parse_objects
from krmkit.kube.kustomization import entries_of
from krmkit.model.gap import Gap, GapError
from krmkit.model.resource import UnrenderedChart
from krmkit.root import Root

from .builds import Options
from .folders import IgnoreRules, folder_entries
from .kustomize.build import build_kustomization
from .planned_units import Contents


class Additions(NamedTuple):
    """What a manager adds to a folder's kustomization."""

    fields: Mapping[str, Any] = {}
    # From the folder.
    components: Sequence[str] = ()
    ignores_missing_components: bool = False

    @property
    def key(self) -> str:
        return KubeObject(self._asdict()).to_yaml() if self.fields or self.components else ""


class _CommittedFiles(IgnoreRules):
    """Flux's ignore rules, on a checkout from which git's ignored files are absent."""

    def ignores(self, path: str) -> bool:
        return self.root.hides(os.path.abspath(path)) or super().ignores(path)


def values_file(root: Root, path: str) -> KubeObject:
    """Return a file that is no manifest, as the rules get it."""
    item = next(iter(parse_objects(root.read(path, Location(file=path)), source=path)), KubeObject({}))
    item.source = item.path = path
    return item


def chart_contents(root: Root, name: str, folder: str | None, values: Sequence[str]) -> Contents:
    """Return a chart's values for the rules. The chart is not rendered, which may need the network."""
    files = [] if folder is None else [f"{folder}/Chart.yaml", *filter(root.is_file, [f"{folder}/values.yaml"])]
    files = list(dict.fromkeys(map(os.path.normpath, [*files, *values])))
    gaps = []
    if folder and root.is_folder(f"{folder}/templates"):
        why = f"the templates in {folder} are not rendered; the chart's values were checked"
        gaps.append(Gap(what=name, why=why, at=Location(file=files[0], line=1)))
    return Contents([], files, gaps, [values_file(root, path) for path in files], [UnrenderedChart("")])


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
        inner = os.path.relpath(path, top.path) if os.path.isabs(path) else path
        return names.get(inner, inner)

    def relative(result: Result) -> Result:
        whole = "the repository" if top is root else "the artifact"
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
    built = build_kustomization(entries, options, fields, folder=start)
    places = [(gap, replace(gap.at, file=name_of(gap.at.file))) for gap in built.left_out]
    return Contents(
        [(item, name_of(built.origins[item.source].file or start)) for item in built.objects],
        [name_of(file) for file in built.files],
        [replace(gap, at=at, what=f"{at.file}:{at.line}") for gap, at in places],
        _chart_values(root, [name_of(file) for file in dict.fromkeys(built.with_charts)]),
        [UnrenderedChart("") for _ in built.with_charts],
    )


def _chart_values(root: Root, kustomizations: list[str]) -> list[KubeObject]:
    """Return these kustomizations, which have `helmCharts`, and their values files."""
    files = []
    for file in filter(root.is_file, kustomizations):
        kustomization = Document.parse(root.read(file), source=file)
        named = (entries_of(kustomization, "helmCharts", key) for key in ("valuesFile", "additionalValuesFiles"))
        paths = (os.path.join(os.path.dirname(file), str(entry.get())) for entries in named for entry in entries)
        files += [file, *(os.path.normpath(path) for path in paths if root.is_file(path))]
    return [values_file(root, file) for file in dict.fromkeys(files)]
