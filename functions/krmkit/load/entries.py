"""Finds where a repository's trees start."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from krm_sdk import KrmError, KubeObject, Location
from krmkit.files import STEPS_FILE
from krmkit.kube import ARGO, FLUX_BOOTSTRAP, FLUX_KUSTOMIZE
from krmkit.model.gap import Gap
from krmkit.model.resource import Resource

from .argo import units as argo
from .checkout import Checkout, is_within, normal_path
from .flux import units as flux
from .own_urls import argo_sources
from .planned_units import PlannedUnit
from .walk import Tree, Walk


def given_tree(entry: str, at: Location, checkout: Checkout) -> Tree:
    """Return the tree that starts at a folder or file which the user has named."""
    root = checkout.root
    path = os.path.relpath(root.absolute(entry), root.path)
    if not (root.is_file(path) or root.is_folder(path)) or not root.contains(path):
        raise KrmError(f"the repository has no {entry}", at, advice="give a folder or a file, from its root")
    below = [item for item in checkout.declarations if is_within(item.source, path)]
    if root.is_file(path):
        if not below:
            raise KrmError(
                f"{entry} holds no Flux Kustomization, Application or ApplicationSet", at, advice="give its folder"
            )
        return Tree(path, [Resource(item, path) for item in below])
    if root.kustomization_in(path) or {item.group for item in below} != {ARGO}:
        return Tree(path, [flux.entry_unit(path, checkout)])
    deeper = [Resource(item, item.source) for item in _outermost(below) if _folder(item) != path]
    return Tree(path, [argo.entry_unit(path, checkout), *deeper])


def found_trees(checkout: Checkout, walk: Walk) -> list[Tree]:
    """Find and follow the trees: from Flux's bootstrap, and else from the declarations that nothing applies."""
    trees = [Tree(folder, [flux.entry_unit(folder, checkout)]) for folder in dict.fromkeys(_bootstrapped(checkout))]
    # Beside a bootstrapped tree, a Kustomization that nothing applies has been switched off.
    candidates = [item for item in checkout.declarations if not (trees and item.group == FLUX_KUSTOMIZE)]
    guessed = _trees_of(candidates)
    walk.follow(trees + guessed)
    # Where an app of apps cannot be followed, its Applications are taken as they are written.
    closed = [unit.folder for tree in guessed for unit in tree.units if unit.name in tree.gaps and not unit.is_built]
    read = files_read(guessed)
    behind = [item for item in candidates if item.group == ARGO and item.source not in read]
    guessed += (more := _trees_of([item for item in behind if any(is_within(item.source, top) for top in closed)]))
    walk.follow(more)
    # A base that an overlay applies looks like an entry point until the overlay is built.
    readers: dict[str, list[Tree]] = {}
    for tree in trees + guessed:
        for file in tree.files:
            readers.setdefault(file, []).append(tree)
    above = {tree: {other for file in _start_files(tree) for other in readers.get(file, ())} for tree in guessed}
    dropped: set[Tree] = set()
    for tree in reversed(guessed):
        if any(other not in dropped or tree not in above.get(other, ()) for other in above[tree] - {tree}):
            dropped.add(tree)
    # One that is for another repository is listed as not covered, and is no cluster.
    for tree in guessed:
        if tree not in dropped and not tree.units and not tree.failures:
            checkout.gaps |= tree.gaps
            dropped.add(tree)
    return trees + _through_overlays([tree for tree in guessed if tree not in dropped], trees, checkout, walk)


def _through_overlays(guessed: list[Tree], others: list[Tree], checkout: Checkout, walk: Walk) -> list[Tree]:
    """Return the trees, with each overlay that patches a tree's declarations in that tree's place."""
    applied = {unit.folder for tree in guessed + others for unit in tree.units}
    folders = (folder for tree in guessed for folder in checkout.graph.changing(_start_files(tree)))
    entries = [
        Tree(folder, [flux.entry_unit(folder, checkout)]) for folder in dict.fromkeys(folders) if folder not in applied
    ]
    walk.follow(entries)
    entries = [tree for tree in entries if any(unit.is_built for unit in tree.units)]
    read = {file for tree in entries for file in tree.files}
    # One that applies its own declarations is a cluster's entry as it is written.
    return [tree for tree in guessed if not read - tree.files >= set(_start_files(tree))] + entries


def other_trees(checkout: Checkout, walk: Walk, given: Sequence[Tree]) -> tuple[list[Tree], set[Tree]]:
    """Return the trees of the clusters that the user did not name, and the found trees of those that were named."""
    gaps = dict(checkout.gaps)
    found = found_trees(checkout, walk)
    checkout.gaps = gaps

    def has(tree: Tree, other: Tree) -> bool:
        starts = _start_files(other)
        folders = {tree.entry, *(unit.folder for unit in tree.units)}
        return other.entry in folders or (bool(starts) and {*tree.files, *_start_files(tree)}.issuperset(starts))

    same = {tree for tree in found if any(has(named, tree) for named in given)}
    for named in given:
        if len(holders := [tree for tree in found if has(tree, named)]) == 1:
            same.add(holders[0])
    return [tree for tree in found if tree not in same], same


def files_read(trees: Sequence[Tree]) -> set[str]:
    return {file for tree in trees for file in (*tree.files, *_start_files(tree))}


def manifests_reached(checkout: Checkout, trees: Sequence[Tree]) -> dict[str, bool]:
    """Return whether a unit reached each manifest. A unit that does not build reaches all of its folder."""
    read, unbuilt = files_read(trees), {unit.folder for tree in trees for unit in tree.units if not unit.is_built}
    read |= {one.file for tree in trees for unit in tree.units for one in unit.companions}
    return {
        path: path in read or any(is_within(path, folder) for folder in unbuilt)
        for path in sorted(checkout.manifests - checkout.definition_files.keys() - {STEPS_FILE})
    }


def unreached(checkout: Checkout, trees: Sequence[Tree]) -> dict[str, Gap]:
    """Return the files that declare units, or cannot be parsed, and that no tree has read."""
    known = files_read(trees) | {item.source for item in checkout.declarations if str(item.location) in checkout.gaps}
    places = [(item.location, "no unit that was followed applies it") for item in reversed(checkout.declarations)]
    places += [(error.location, f"it cannot be parsed ({error.message})") for error in checkout.unreadable.values()]
    return {
        at.file: Gap(what=at.file, why=why, at=at)
        for at, why in sorted(places, key=lambda one: one[0].file)
        if at.file not in known
    }


def _trees_of(declarations: list[KubeObject]) -> list[Tree]:
    """Return a tree for each folder with outermost declarations, or for each file if two declare one thing."""
    roots = _outermost(declarations)
    counts = Counter((_folder(item), item.identity) for item in roots)
    split = {folder for (folder, _), count in counts.items() if count > 1}
    groups: dict[str, list[PlannedUnit | Resource]] = {}
    for item in roots:
        groups.setdefault(item.source if _folder(item) in split else _folder(item), []).append(
            Resource(item, item.source)
        )
    return [Tree(_entry_of(place, start), start) for place, start in groups.items()]


def _bootstrapped(checkout: Checkout) -> Iterator[str]:
    own = [item for item in checkout.declarations if item.group == FLUX_KUSTOMIZE and item.name == FLUX_BOOTSTRAP]
    first_in = {item.source: item for item in reversed(checkout.declarations) if item.group == FLUX_KUSTOMIZE}
    for path in checkout.searched:
        if os.path.basename(path) == "gotk-sync.yaml" and "/." not in "/" + path:
            # In Flux's own examples it is an empty placeholder.
            around = os.path.dirname(os.path.dirname(path))
            yield normal_path(first_in[path].get_str("spec", "path") if path in first_in else around)
    for item in own:
        if is_within(item.source, folder := normal_path(item.get_str("spec", "path"))) and item.has("spec", "path"):
            yield folder
    for sync in checkout.syncs:
        if checkout.root.is_folder(folder := normal_path(sync.get_str("path"))):
            yield folder
        else:
            what = f"{sync.location.file} {sync.location.field}"
            checkout.gaps[what] = Gap(
                what=what, why=f"the repository has no folder {folder}", at=sync.at("path").location
            )


def _outermost(declarations: list[KubeObject]) -> list[KubeObject]:
    """Return the Kustomizations and Applications that no other one applies. Keep two that apply each other."""
    appliers: dict[str, list[KubeObject]] = {}
    for item in declarations:
        for folder in _folders_applied(item):
            appliers.setdefault(folder, []).append(item)

    def above(item: KubeObject) -> list[KubeObject]:
        parts = item.source.split("/")
        return [other for n in range(len(parts)) for other in appliers.get("/".join(parts[:n]) or ".", ())]

    return [
        item
        for item in declarations
        # A patch has the kind, but no source.
        if (item.has("spec", "sourceRef") or item.has("spec", "destination") or item.has("spec", "generators"))
        and all(item in above(other) for other in above(item))
    ]


def _folders_applied(item: KubeObject) -> list[str]:
    """Return the folders that a declaration applies, but for the root, which most other repositories use too."""
    sources = [item.at("spec")] if item.group == FLUX_KUSTOMIZE else argo_sources(item)
    return [folder for source in sources if (folder := normal_path(str(source.get("path", default="")))) != "."]


def _folder(item: KubeObject) -> str:
    return os.path.dirname(item.source) or "."


def _entry_of(folder: str, start: list[PlannedUnit | Resource]) -> str:
    """Return what `--entry` would be given for a tree: its file if it has only one, and else its folder."""
    files = {member.file for member in start if isinstance(member, Resource)}
    return files.pop() if len(files) == 1 else folder


def _start_files(tree: Tree) -> list[str]:
    return [member.file for member in tree.start if isinstance(member, Resource)]
