"""Builds what krmkit's own plugin, or one that only runs sops, gives Argo CD. Nothing is decrypted."""

import os
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

from krm_sdk import KrmError, KubeObject, Location, Results, View, parse_objects
from krmkit.files import STEPS_FILE
from krmkit.kube import API_GROUP
from krmkit.model.gap import Gap, GapError
from krmkit.model.resource import Origin
from krmkit.sops import is_ciphertext

from ..builds import Build
from ..charts.contents import named_from_root
from ..checkout import Checkout, normal_path
from ..plain_folder import Subfolders, list_folder
from ..planned_units import Contents
from .directories import require_folder
from .kustomizations import build_kustomization

_SUBFOLDERS: dict[str, Subfolders] = {"true": "read", "false": "skip", "": "refuse"}


def read_plain_folder(folder: str, variables: Mapping[str, str], checkout: Checkout) -> Contents:
    """Return the objects that `krmkit render` reads in a folder with no kustomization or chart."""
    require_folder(folder, checkout)
    root, results = checkout.root, Results()
    if not (subfolders := _SUBFOLDERS.get(variables.get("ARGOCD_ENV_RECURSE", ""))):
        raise KrmError('RECURSE in plugin.env must be "true" or "false"')
    entries = list_folder(root.absolute(folder), None, results, subfolders).entries
    for error in (result for result in results if result.severity == "error"):
        raise KrmError(f"{os.path.relpath(error.location.file, root.base)}: {error.problem}", advice=error.advice)
    paths = (os.path.relpath(entry, root.base) for entry in entries if not root.hides(entry))
    parts = [
        build_kustomization(path, KubeObject({}), {}, checkout) if root.is_folder(path) else read_file(path, checkout)
        for path in paths
        if path != normal_path(f"{folder}/{STEPS_FILE}")
    ]
    return reduce(_joined, parts, Contents([], []))


def _joined(first: Any, second: Any) -> Contents:
    pairs = zip(first, second, strict=True)
    return Contents._make(old + new if isinstance(old, list) else old | new for old, new in pairs)


def steps_file(folder: str, checkout: Checkout) -> list[KubeObject]:
    """Return the documents of a folder's krmkit.yaml, if it has one."""
    file = normal_path(f"{folder}/{STEPS_FILE}")
    return parse_objects(checkout.read(file), source=file) if checkout.root.is_file(file) else []


def is_step(item: KubeObject) -> bool:
    return item.group == API_GROUP and item.kind != "Repository"


def after_steps(build: Callable[[], Contents], folder: str, checkout: Checkout) -> Contents:
    """Return a build's objects after the steps in the folder's krmkit.yaml, but for those that need a key."""
    built, written, root = build(), steps_file(folder, checkout), checkout.root
    if not (written and checkout.run_steps):
        return built
    steps_name, run, files = written[0].source, Build(root.absolute(folder)), dict(built.objects)
    origins = {item.source: Origin(root.absolute(file), run.folder) for item, file in built.objects}
    # Its other documents, such as a cluster's definition, only inform the steps.
    items = [*files, *(item.as_local_config() for item in written if item.group != API_GROUP)]
    try:
        for step in filter(is_step, written):
            items = checkout.run_steps(step, run.folder, items, origins, run)
    except KrmError as error:
        results = [named_from_root(result, root) for result in error.results if result.severity == "error"]
        # What was left out may be what a step wants.
        raise (GapError if built.gaps or built.faults else type(error)).from_results(results) from None
    # An entry may be KEY=FILE.
    named = (
        normal_path(f"{folder}/{leaf.text.rpartition('=')[2]}") for item in written for leaf in item.leaves("spec")
    )
    return built._replace(
        objects=[(item, files.get(item, steps_name)) for item in items if not item.is_local_config],
        files=[*built.files, steps_name, *filter(checkout.has_file, named)],
        gaps=[*built.gaps, *run.left_out],
        leaves_encrypted=built.leaves_encrypted or run.leaves_encrypted,
    )


def with_values_of_plugin(source: View, variables: Mapping[str, str]) -> View:
    """Return the Helm source that renders a chart as krmkit's plugin does."""
    fields = {key: source.at(key) for key in source.keys() if key != "plugin"}
    return KubeObject(fields | {"helm": {"valueFiles": variables.get("ARGOCD_ENV_HELM_VALUES", "").split()}})


def read_file(path: str, checkout: Checkout) -> Contents:
    """Return the objects of a file that may be encrypted. One whose kind or name is encrypted is a gap."""
    items = [item for item in parse_objects(checkout.read(path), source=path) if item.kind]
    clear = [item for item in items if not any(map(is_ciphertext, (item.api_version, item.kind, item.name)))]
    gap = Gap(what=path, why="the kinds or names of its objects are encrypted", at=Location(file=path, line=1))
    return Contents([(item, path) for item in clear], [path], [gap] * (clear != items))
