"""Builds what krmkit's own plugin, or one that only runs sops, gives Argo CD. Nothing is decrypted."""

import os
from collections.abc import Mapping
from functools import reduce
from typing import Any

from krm_sdk import KrmError, KubeObject, Location, Results, View, parse_objects
from krmkit.files import STEPS_FILE
from krmkit.model.gap import Gap
from krmkit.sops import is_ciphertext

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
    return Contents._make(old | new if isinstance(old, dict) else old + new for old, new in pairs)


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
