"""Finds the folders that Flux is installed with, and the folders that `render` wrote for it."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from krm_sdk import KubeObject, Location, View
from krmkit.globs import matches_by_segment
from krmkit.kube import FLUX_BOOTSTRAP, FLUX_KUSTOMIZE
from krmkit.model.gap import Gap

from ..checkout import SYNC_FILE, Checkout, is_example, is_within, normal_path
from ..source_folders import source_of_sync
from .installers import Install, with_wildcards


class Start(NamedTuple):
    """The folders that one cluster starts from, and the line that says so."""

    folders: tuple[str, ...]
    at: Location = Location()
    # Whether it is how the repository installs Flux, so that a Kustomization which nothing applies is switched off.
    is_firm: bool = True


def applied_folder(kustomization: KubeObject, checkout: Checkout) -> str:
    """Return the folder that a Kustomization applies if its source is this repository, as it is written."""
    top = checkout.source_folder(*checkout.source_of(kustomization), kustomization.source)
    return normal_path(f"{top or '.'}/{normal_path(kustomization.get_text('spec', 'path'))}")


def sync_folder(sync: View, checkout: Checkout) -> str:
    """Return the folder that a FluxInstance's `sync` applies."""
    top = checkout.source_folder(*source_of_sync(sync), sync.location.file)
    return normal_path(f"{top or '.'}/{normal_path(sync.get_text('path'))}")


def bootstrapped(checkout: Checkout) -> Iterator[Start]:
    """Yield the folder of each gotk-sync.yaml, of each FluxInstance, and of a Kustomization that applies itself."""
    kustomizations = [item for item in checkout.declarations if item.group == FLUX_KUSTOMIZE]
    first_in = {item.source: item for item in reversed(kustomizations)}
    for path in checkout.searched:
        if os.path.basename(path) == SYNC_FILE and "/." not in "/" + path:
            # In Flux's own examples it is an empty placeholder.
            around = Start((normal_path(os.path.dirname(os.path.dirname(path))),), Location(file=path, line=1))
            start = _start_of(first_in[path], checkout) if path in first_in else around
            if is_within(path, start.folders[0]) or not is_example(path, start.folders):
                yield start
    for item in kustomizations:
        is_placed = checkout.source_folder(*checkout.source_of(item)) not in (None, ".")
        is_own = (item.name == FLUX_BOOTSTRAP and item.has("spec", "path")) or is_placed
        if is_own and is_within(item.source, (start := _start_of(item, checkout)).folders[0]):
            yield start
    for sync in checkout.syncs:
        source, at, path = source_of_sync(sync), sync.at("path").location, sync_folder(sync, checkout)
        folders = [path] if checkout.root.is_folder(path) else _matching(with_wildcards(path), checkout)
        # Where the source is surely this repository, a missing folder fails.
        if not folders and source[2] in checkout.remotes and with_wildcards(path) == path and not is_example(at.file):
            folders = [path]
        yield from (Start((folder,), Location(file=at.file, line=at.line)) for folder in folders)
        if not folders:
            what, advice = f"{at.file} {at.field}", "give the cluster's `entry`, or its `sources`, in krmkit.yaml"
            checkout.gaps[what] = Gap(what=what, why=f"the repository has no folder {path}", advice=advice, at=at)


def installed(installs: Sequence[Install], checkout: Checkout) -> Iterator[Start]:
    """Yield the folders that Terraform or a script names, and their neighbours in a folder called `clusters`."""
    tops = dict.fromkeys([".", *(top for tops in checkout.source_folders.values() for top in tops)])
    for install in installs:
        found = [
            next(filter(None, (_matching(normal_path(f"{top}/{path}"), checkout) for top in tops)), [])
            for path in install.paths
            if path.strip("*/")
        ]
        # What CI or a test installs says nothing of the other clusters.
        is_firm = not (install.at.file.startswith(".") or is_example(install.at.file))
        shared = tuple(dict.fromkeys(folders[0] for folders in found if len(folders) == 1))
        own = next((folders for folders in found if len(folders) > 1), [])
        for folders in [(*shared, folder) for folder in own] or filter(None, [shared]):
            yield Start(folders, install.at, is_firm)
            if os.path.basename(parent := os.path.dirname(folders[-1])) == "clusters":
                yield from (Start((one,), is_firm=False) for one in _matching(f"{parent}/*", checkout))


def around_instances(checkout: Checkout) -> Iterator[Start]:
    """Yield the outermost kustomizations that list both a FluxInstance and a Kustomization.

    In a repository that is a template, the instance's own path names a folder of the future copy.
    """
    if checkout.syncs:
        leading = checkout.graph.leading_to({sync.location.file for sync in checkout.syncs})
        leading &= checkout.graph.leading_to(
            {one.source for one in checkout.declarations if one.group == FLUX_KUSTOMIZE}
        )
        yield from (Start((folder,)) for folder in sorted(leading) if not checkout.graph.leading_to([folder]))


def by_layout(roots: Sequence[KubeObject], checkout: Checkout) -> Iterator[Start]:
    """Yield each `clusters/NAME` whose Kustomizations lie in several folders, and could be on one cluster.

    In a repository that declares no unit at all, yield each that has a kustomization.
    """
    for folder in checkout.visible_folders:
        if os.path.basename(os.path.dirname(folder)) == "clusters":
            inside = [item for item in roots if item.group == FLUX_KUSTOMIZE and is_within(item.source, folder)]
            is_spread = len({os.path.dirname(item.source) for item in inside}) > 1
            if (is_spread and len({item.identity for item in inside}) == len(inside)) or (
                not checkout.declarations and checkout.root.kustomization_in(folder)
            ):
                yield Start((folder,), is_firm=False)


def _start_of(kustomization: KubeObject, checkout: Checkout) -> Start:
    line = kustomization.at("spec", "path").location.line
    return Start((applied_folder(kustomization, checkout),), Location(file=kustomization.source, line=line))


def _matching(pattern: str, checkout: Checkout) -> list[str]:
    """Return the folders that match a pattern and hold manifests or a kustomization."""
    folders = (
        [one for one in checkout.visible_folders if matches_by_segment(pattern, one)] if "*" in pattern else [pattern]
    )
    return [
        folder
        for folder in folders
        if (files := checkout.below(folder)) != [folder]
        and (not checkout.manifests.isdisjoint(files) or (files and checkout.root.kustomization_in(folder)))
    ]
