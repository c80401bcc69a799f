"""Builds a Kustomization's folder from its source's artifact, as kustomize-controller does."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from krm_sdk import KrmError, KubeObject, Location, Result, View
from krmkit.kube import KUSTOMIZE
from krmkit.model.gap import Gap, GapError
from krmkit.root import Root

from ..builds import Options
from ..folders import kept_kustomization, walk
from ..ignore_patterns import DEFAULTS, parse_pattern
from ..planned_units import Contents
from ..source_artifact import KEEPS_ALL, Packing, SourceArtifact
from ..unfetched import is_unfetched_submodule
from ..unit_builds import Additions, build_unit

# What Flux copies into the folder's kustomization, by its name in each.
_COPIED = {"targetNamespace": "namespace"} | {
    field: field for field in ("namePrefix", "nameSuffix", "patches", "images", "buildMetadata")
}
_NOT_LOCAL = re.compile(r"(?i)(file://)?/|git::|gh:|(ssh|https?)://|git@|github\.com[:/]")
_NO_DEFAULTS = "list it in .sourceignore: once a source has a pattern of its own, Flux's default patterns are off"


def additions_of(spec: View, version: str = "v1") -> Additions:
    """Return what a Kustomization of this API version adds to its folder's kustomization."""
    fields: dict[str, Any] = {name: spec.at(field) for field, name in _COPIED.items() if spec.get(field)}
    if version != "v1":
        # Flux takes these patches as objects and lists, and kustomize as text.
        old = {
            "patchesStrategicMerge": [patch.to_yaml() for patch in spec.each("patchesStrategicMerge")],
            "patchesJson6902": [
                {"target": entry.at("target"), "patch": entry.at("patch").to_yaml()}
                for entry in spec.each("patchesJson6902")
            ],
        }
        fields |= {field: patches for field, patches in old.items() if patches}
    for entry in spec.each("components"):
        if _NOT_LOCAL.match(entry.get_text() or ""):
            raise KrmError("Flux takes only a relative path for a component", entry, advice="write it from spec.path")
    components = [str(path) for path in spec.get_list("components")]
    return Additions(fields, components, spec.get_bool("ignoreMissingComponents", default=False))


def build_from_source(root: Root, source: Root, packing: Packing, folder: str, additions: Additions) -> Contents:
    """Build a folder of the repository, which lies in this source."""
    return _build(root, SourceArtifact(source, packing), folder, additions, {})


def build_from_copies(root: Root, files: Mapping[str, str], folder: str, additions: Additions) -> Contents:
    """Build a folder of a generated artifact. `files` is as `artifact_files` returns it."""
    with tempfile.TemporaryDirectory(prefix="krmkit-") as scratch:
        artifact = SourceArtifact(Root.of_repository(scratch), Packing())
        for path, file in files.items():
            target = artifact.absolute(path)
            os.makedirs(os.path.dirname(target) if file else target, exist_ok=True)
            if file:
                shutil.copyfile(root.resolve(file), target)
        return _build(root, artifact, folder, additions, {path: file for path, file in files.items() if file})


def _build(
    root: Root, artifact: SourceArtifact, folder: str, additions: Additions, names: Mapping[str, str]
) -> Contents:
    def plan(start: str) -> tuple[list[str], dict[str, Any]]:
        if is_unfetched_submodule(artifact.resolve(folder)):
            raise GapError("its folder is a git submodule that is not fetched")
        if not (os.path.isdir(start) and (artifact.holds(start) or (names and not os.listdir(start)))):
            if os.path.isdir(start):
                artifact.require(start)
            raise KrmError(f"there is no folder {folder}", advice="correct the path")
        fields, entries = additions.merged(start, artifact.holds), _entries(start, artifact)
        if not entries:
            fields = {"namespace": "_placeholder"} | fields if "components" in fields else {}
        return entries, fields

    options = Options(
        artifact, rewrites_as_flux=True, refuses_plugins=artifact.packing.is_direct, run_steps=additions.run_steps
    )
    built = build_unit(root, options, folder, plan, names)
    if not built.files and not names and _entries(artifact.absolute(folder), SourceArtifact(artifact, KEEPS_ALL)):
        return built._replace(gaps=[Gap(what=folder, why="its source's ignore rules leave out all that it holds")])
    faults = [_with_hint(fault, artifact.packing) for fault in built.faults]
    faults += [_lacks_api_version(item, file) for item, file in built.objects if not item.api_version]
    # Flux passes over kustomize's own kind.
    objects = [pair for pair in built.objects if not pair[0].is_kind("Kustomization", group=KUSTOMIZE)]
    return built._replace(objects=objects, faults=faults)


def _entries(folder: str, artifact: SourceArtifact) -> list[str]:
    """Return what Flux builds: the folder if it has a kustomization, or else its YAML files and such subfolders."""
    if kept_kustomization(folder, artifact.ignores):
        return [folder]
    paths = walk(folder, artifact.ignores)
    return [
        one for one in paths if os.path.isdir(one) or (one.endswith((".yaml", ".yml")) and not artifact.ignores(one))
    ]


def _with_hint(fault: Result, packing: Packing) -> Result:
    """Return a fault with advice, if it lies in a file that Flux would have left out by default."""
    if packing.own_lines and any(parse_pattern(line).matches(fault.location.file.split("/")) for line in DEFAULTS):
        return replace(fault, message=f"{fault.problem}; {_NO_DEFAULTS}", advice=_NO_DEFAULTS)
    return fault


def _lacks_api_version(item: KubeObject, file: str) -> Result:
    at = Location(file=file, line=1)
    return KrmError(f"{item.kind}/{item.name} has no apiVersion", at, advice="add it").results[0]
