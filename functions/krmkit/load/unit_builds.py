"""Builds a unit's folder with kustomize, reading nothing outside the repository, which is the working directory."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from krm_sdk import Document, KrmError, KubeObject, Location, parse_objects
from krmkit.kube.kustomization import entries_of
from krmkit.root import Root

from .builds import LeftOut, GapError, Options
from .folders import IgnoreRules, folder_entries
from .kustomize.build import build_kustomization
from .planned_units import Contents, NotCovered

_WHY_LEFT_OUT = {
    "generator": "what this generator decrypts needs a key, so the unit was built without it",
    "remote": "this remote base is not fetched, so the unit was built without it",
    "values": "these values are encrypted",
    "chart": "the chart is not rendered; its values were checked",
}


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


def read_file(path: str) -> bytes:
    return Root(os.curdir, exactly=True).read(path, Location(file=path))


def values_file(path: str) -> KubeObject:
    """A file that is no manifest, as the steps get it."""
    item = next(iter(parse_objects(read_file(path), source=path)), KubeObject({}))
    item.source = item.path = path
    return item


def chart_contents(name: str, folder: str | None, values: Sequence[str]) -> Contents:
    """The chart is not rendered, which may need the network. The steps get its values."""
    files = [] if folder is None else [f"{folder}/Chart.yaml"]
    files += [path for path in [f"{folder}/values.yaml"] if folder and os.path.isfile(path)]
    files = list(dict.fromkeys(map(os.path.normpath, [*files, *values])))
    gaps = {}
    if folder and os.path.isdir(f"{folder}/templates"):
        gaps[name] = f"the templates in {folder} are not rendered; the chart's values were checked"
    return Contents([], files, gaps, [values_file(path) for path in files])


def build_folder(folder: str, additions: Additions, ignore: str = "") -> Contents:
    """`ignore` is a GitRepository's own list of what to leave out."""
    return _build(os.curdir, folder, additions, ignore, os.path.normpath)


def build_artifact(files: Mapping[str, str], folder: str, additions: Additions) -> Contents:
    """`files` has each path in the artifact, with the repository's file that stands there."""
    with tempfile.TemporaryDirectory(prefix="krmkit-") as scratch:
        top = os.path.realpath(scratch)
        for path, file in files.items():
            os.makedirs(os.path.dirname(target := os.path.join(top, path)), exist_ok=True)
            shutil.copyfile(file, target)

        def name_of(path: str) -> str:
            inner = os.path.relpath(path, top)
            return files.get(inner, inner)

        try:
            return _build(top, folder, additions, "", name_of)
        except KrmError as error:
            raise KrmError.from_results(
                replace(
                    result,
                    message=result.message.replace(top + "/", "").replace(top, "the artifact"),
                    location=replace(result.location, file=result.location.file and name_of(result.location.file)),
                )
                for result in error.results
            ) from None


def _build(top: str, folder: str, additions: Additions, ignore: str, name_of: Callable[[str], str]) -> Contents:
    root, start = Root(top, exactly=True), os.path.normpath(os.path.join(top, folder))
    if not os.path.isdir(root.resolve(start)):
        raise KrmError(f"there is no folder {folder}; correct the path")
    components = [os.path.abspath(os.path.join(start, path)) for path in additions.components]
    components = [path for path in components if os.path.exists(path) or not additions.ignores_missing_components]
    fields = {**additions.fields, **({"components": components} if components else {})}
    entries = folder_entries(start, _CommittedFiles(root, ignore))
    if not entries and not components:
        if folder_entries(start, _CommittedFiles(root, "!*")):
            raise NotCovered("its source's ignore rules leave out all that its folder holds")
        return Contents([], [])
    try:
        built = build_kustomization(
            entries,
            Options(root, leaves_out_charts=True, leaves_out_remote=True, loads_within=root),
            fields,
            folder=start,
        )
    except GapError as error:
        (result, *_) = error.results
        place = f" ({name_of(result.location.file)}:{result.location.line})" if result.location.line else ""
        raise NotCovered(re.split("[:;] ", result.message)[0] + place) from None
    origins = ((item, built.origins[item.source].file) for item in built.objects)
    left_out = [part._replace(at=replace(part.at, file=name_of(part.at.file))) for part in built.left_out]
    return Contents(
        [(item, name_of(file or start)) for item, file in origins],
        [name_of(file) for file in built.files],
        {f"{part.at.file}:{part.at.line}": _WHY_LEFT_OUT[part.what] for part in left_out},
        _chart_values(left_out),
    )


def _chart_values(left_out: list[LeftOut]) -> list[KubeObject]:
    """Each kustomization that has `helmCharts`, and their values files."""
    files = []
    for file in dict.fromkeys(part.at.file for part in left_out if part.what == "chart"):
        kustomization = Document.parse(read_file(file), source=file)
        named = (entries_of(kustomization, "helmCharts", key) for key in ("valuesFile", "additionalValuesFiles"))
        paths = (os.path.join(os.path.dirname(file), str(entry.get())) for entries in named for entry in entries)
        files += [file, *(os.path.normpath(path) for path in paths if os.path.isfile(path))]
    return [values_file(file) for file in dict.fromkeys(files)]
