"""Reads a folder of plain manifests, as Argo CD does."""

import os
from functools import partial

from krm_sdk import KrmError, KubeObject, Location, View, decode_text, parse_objects
from krmkit.globs import matches_across_folders
from krmkit.model.gap import Gap

from ..checkout import Checkout, is_within
from ..planned_units import Contents

_EXTENSIONS = (".yaml", ".yml", ".json", ".jsonnet")
_SIGNS_OF_A_MANIFEST = ("apiVersion:", "kind:", "metadata:")


def require_folder(folder: str, checkout: Checkout) -> None:
    if not (checkout.root.is_folder(folder) and checkout.root.contains(folder)):
        raise KrmError(f"the repository has no folder {folder}", advice="correct the path")


def read_directory(folder: str, options: View, checkout: Checkout) -> Contents:
    """Return a folder's objects. `options` is the source's `directory`."""
    require_folder(folder, checkout)
    include, exclude = options.get_str("include"), options.get_str("exclude")
    extensions = "" if options.get_bool("disableExtensionFilter") else _EXTENSIONS
    built, matches = Contents([], [], []), partial(matches_across_folders, braces=True)
    # A link out of the repository is among the gaps, and is refused when it is read.
    for path in (*checkout.below(folder), *(gap for gap in checkout.gaps if is_within(gap, folder))):
        relative = os.path.relpath(path, folder)
        if not path.endswith(extensions) or ("/" in relative and not options.get_bool("recurse")):
            continue
        if (exclude and matches(exclude, relative)) or (include and not matches(include, relative)):
            continue
        text = decode_text(data := checkout.read(path), errors="replace")
        if "+argocd:skip-file-rendering" in text:
            continue
        if path.endswith(".jsonnet"):
            built.gaps.append(Gap(why="Jsonnet is not evaluated", at=Location(file=path, line=1)))
        else:
            built.files.append(path)
            built.objects.extend((item, path) for item in _manifests(data, text, path))
    return built


def _manifests(data: bytes, text: str, path: str) -> list[KubeObject]:
    """Return a file's objects. Argo CD passes over a YAML file that neither starts with one nor looks like it has."""
    looks_like_one = path.endswith(".json") or all(sign in text for sign in _SIGNS_OF_A_MANIFEST)
    try:
        items = parse_objects(data, source=path)
    except KrmError:
        if looks_like_one:
            raise
        return []
    if not (bare := next((item for item in items if not item.kind), None)):
        return items
    if looks_like_one or bare is not items[0]:
        raise KrmError("Argo CD cannot read this as an object, since it has no kind", bare, advice="exclude the file")
    return []
