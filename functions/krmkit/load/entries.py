"""Finds where a repository's trees start."""

import os
from collections import Counter
from collections.abc import Sequence

from krm_sdk import KrmError, KubeObject, Location
from krmkit.files import STEPS_FILE
from krmkit.kube import ARGO, FLUX_KUSTOMIZE
from krmkit.model.gap import Gap
from krmkit.model.resource import Resource

from . import chart_entries as charts
from .argo import units as argo
from .checkout import Checkout, is_shelved, is_within, normal_path
from .flux import units as flux
from .flux.bootstraps import Start, applied_folder, around_instances, bootstrapped, by_layout, installed
from .flux.installers import Install
from .own_urls import argo_sources
from .planned_units import PlannedUnit
from .rendered import records_in, rendered_entries, rendered_inputs
from .walk import Tree, Walk


def given_tree(entry: str, at: Location, checkout: Checkout, values: Sequence[str] = ()) -> Tree:
    """Return the tree that starts at a folder or file which the user has named. `values` are files for a chart."""
    root = checkout.root
    path = os.path.relpath(root.absolute(entry), root.path)
    if not (root.is_file(path) or root.is_folder(path)) or not root.contains(path):
        raise KrmError(f"the repository has no {entry}", at, advice="give a folder or a file, from its root")
    if charts.is_chart(path, checkout):
        return Tree(path, [charts.entry_unit(path, values, checkout)], Location(file=at.file, line=at.line))
    below = [item for item in checkout.declarations if is_within(item.source, path)]
    if root.is_file(path):
        if not below:
            raise KrmError(
                f"{entry} holds no Flux Kustomization, Application or ApplicationSet", at, advice="give its folder"
            )
        return Tree(path, [Resource(item, path) for item in below])
    if root.kustomization_in(path) or {item.group for item in below} != {ARGO}:
        return Tree(path, [flux.entry_unit(path, checkout)], Location(file=at.file, line=at.line))
    deeper = [Resource(item, item.source) for item in _outermost(below, checkout) if _folder(item) != path]
    return Tree(path, [argo.entry_unit(path, checkout), *deeper])


def found_trees(checkout: Checkout, walk: Walk, installs: Sequence[Install]) -> list[Tree]:
    """Find and follow the trees: from how Flux is installed, and else from the declarations that nothing applies."""
    records = records_in(checkout)
    # A render's sources are not applied, and its output is applied as a whole.
    apart = [*rendered_inputs(records), *records]
    declared = [item for item in checkout.declarations if not any(is_within(item.source, one) for one in apart)]
    trees, candidates = _installed_trees(declared, installs, checkout, walk)
    read, folders = files_read(trees), {unit.folder for tree in trees for unit in tree.units} - {"."}
    guessed = [
        tree
        for tree in _trees_of(candidates, checkout)
        if not all(
            one.item.group == FLUX_KUSTOMIZE and (one.file in read or any(is_within(one.file, top) for top in folders))
            for one in tree.start
            if isinstance(one, Resource)
        )
    ]
    walk.follow(guessed)
    # Where an app of apps cannot be followed, its Applications are taken as they are written.
    closed = [unit.folder for tree in guessed for unit in tree.units if unit.name in tree.gaps and not unit.is_built]
    read = files_read(guessed)
    behind = [item for item in candidates if item.group == ARGO and item.source not in read]
    guessed += (
        more := _trees_of([one for one in behind if any(is_within(one.source, top) for top in closed)], checkout)
    )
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
    guessed = [tree for tree in guessed if tree not in dropped]
    own = [tree for tree in guessed if tree.units or tree.failures]
    # Where all are, the overlays that patch them still give each cluster's declarations.
    for tree in _through_overlays(own if own or trees else guessed, list(trees), checkout, walk):
        trees += [tree] * bool(tree.units or tree.failures)
    read = files_read(trees)
    for tree in (tree for tree in guessed if tree not in own and not read.issuperset(_start_files(tree))):
        checkout.gaps |= tree.gaps
    trees = _with_charts(trees, checkout, walk)
    # The Kustomization of a rendered folder is often applied by hand, and is not in the repository.
    reached = {folder for folder in records for tree in trees if any(is_within(file, folder) for file in tree.files)}
    unapplied = {
        folder: one for folder, one in records.items() if folder not in reached and not is_shelved(folder + "/")
    }
    return trees + _trees_from([], [Start(one) for one in rendered_entries(unapplied, checkout)], checkout, walk)


def _installed_trees(
    declared: list[KubeObject], installs: Sequence[Install], checkout: Checkout, walk: Walk
) -> tuple[list[Tree], list[KubeObject]]:
    """Follow the trees that Flux is installed with. Return them, and the declarations that may still start others."""
    sure = list(bootstrapped(checkout))
    named = list(installed([one for one in installs if one.is_bootstrap or not sure], checkout))
    named += [] if sure or named else around_instances(checkout)
    # Where all is a template, the template is what there is to check.
    if not all(
        map(is_shelved, [*(item.source for item in declared), *(one.folders[-1] + "/" for one in sure + named)])
    ):
        declared = [item for item in declared if not is_shelved(item.source)]
        sure, named = ([one for one in some if not _is_shelved(one)] for some in (sure, named))
    if sure:
        named = [start for start in named if start.is_firm]
    elif not any(start.is_firm for start in named):
        named += by_layout(_outermost(declared, checkout), checkout)
    trees = _trees_from(sure, named, checkout, walk)
    # Beside such a tree, a Kustomization that nothing applies has been switched off.
    firm = {start.folders[-1] for start in named if start.is_firm}
    is_installed = bool(sure) or any(tree.entry in firm and len(tree.units) > len(tree.start) for tree in trees)
    return trees, [item for item in declared if not (is_installed and item.group == FLUX_KUSTOMIZE)]


def _with_charts(trees: list[Tree], checkout: Checkout, walk: Walk) -> list[Tree]:
    """Add each chart of apps that nothing applies, if it is all there is, or applies itself or another tree."""
    applied = {unit.folder for tree in trees for unit in tree.units}
    unknown = "nothing says how it is installed; make it a cluster's `entry`, with its `valueFiles`"
    folders = [folder for folder in charts.declaring_charts(checkout) if folder not in applied]
    guessed = [Tree(folder, [charts.entry_unit(folder, [], checkout, unknown)]) for folder in folders]
    walk.follow(guessed)
    kept: list[Tree] = []
    for tree in sorted(guessed, key=lambda tree: -len(tree.units)):
        read = tree.files
        below = [other for other in trees if (files := _start_files(other)) and read.issuperset(files)]
        if any(unit.folder == tree.entry for other in kept for unit in other.units):
            continue
        if below or not trees or tree.start[0] not in tree.units:
            kept.append(tree)
        else:
            why, advice = "no unit that was followed installs this chart of apps", "make it a cluster's `entry`"
            at = Location(file=normal_path(f"{tree.entry}/Chart.yaml"), line=1)
            checkout.gaps[tree.entry] = Gap(what=tree.entry, why=why, advice=advice, at=at)
    read = {file for tree in kept for file in tree.files}
    return [tree for tree in trees if not ((files := _start_files(tree)) and read.issuperset(files))] + kept


def _is_shelved(start: Start) -> bool:
    return is_shelved(start.folders[-1] + "/") or is_shelved(start.at.file)


def _trees_from(sure: Sequence[Start], named: Sequence[Start], checkout: Checkout, walk: Walk) -> list[Tree]:
    """Follow a tree for each start. One that is only `named` is no cluster if another tree applies its folders."""
    trees: dict[tuple[str, ...], Tree] = {}
    for folders, at, _ in (*sure, *named):
        if folders not in trees:
            trees[folders] = Tree(folders[-1], [flux.entry_unit(folder, checkout) for folder in folders], at)
    walk.follow(list(trees.values()))
    for folders in sorted(trees.keys() - {start.folders for start in sure}):
        tree = trees[folders]
        own = {file for unit in tree.units if unit.folder in folders for file in unit.files}
        others = (other for other in trees.values() if other is not tree)
        if any(
            {unit.folder for unit in other.units} >= set(folders) or (own and other.files >= own) for other in others
        ):
            del trees[folders]
    return list(trees.values())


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


def other_trees(
    checkout: Checkout, walk: Walk, installs: Sequence[Install], given: Sequence[Tree]
) -> tuple[list[Tree], set[Tree]]:
    """Return the trees of the clusters that the user did not name, and the found trees of those that were named."""
    gaps = dict(checkout.gaps)
    found = found_trees(checkout, walk, installs)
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
    inputs = rendered_inputs(records_in(checkout))
    return {
        path: path in read or any(is_within(path, folder) for folder in unbuilt)
        for path in sorted(checkout.manifests - checkout.definition_files.keys())
        if os.path.basename(path) != STEPS_FILE
        if path in read or not (is_shelved(path) or any(is_within(path, one) for one in inputs))
    }


def unreached(checkout: Checkout, trees: Sequence[Tree]) -> dict[str, Gap]:
    """Return the files that declare units, or cannot be parsed, and that no tree has read."""
    known = files_read(trees) | {item.source for item in checkout.declarations if str(item.location) in checkout.gaps}
    places = [(item.location, "no unit that was followed applies it") for item in reversed(checkout.declarations)]
    places += [(error.location, f"it cannot be parsed ({error.message})") for error in checkout.unreadable.values()]
    inputs = rendered_inputs(records_in(checkout))
    return {
        at.file: Gap(what=at.file, why=why, at=at)
        for at, why in sorted(places, key=lambda one: one[0].file)
        if at.file not in known and not any(is_within(at.file, one) for one in inputs)
    }


def _trees_of(declarations: list[KubeObject], checkout: Checkout) -> list[Tree]:
    """Return a tree for each folder with outermost declarations, or for each file if two declare one thing."""
    roots = _outermost(declarations, checkout)
    counts = Counter((_folder(item), item.identity) for item in roots)
    split = {folder for (folder, _), count in counts.items() if count > 1}
    groups: dict[str, list[PlannedUnit | Resource]] = {}
    for item in roots:
        groups.setdefault(item.source if _folder(item) in split else _folder(item), []).append(
            Resource(item, item.source)
        )
    return [Tree(_entry_of(place, start), start) for place, start in groups.items()]


def _outermost(declarations: list[KubeObject], checkout: Checkout) -> list[KubeObject]:
    """Return the Kustomizations and Applications that no other one applies. Keep two that apply each other."""
    appliers: dict[str, list[KubeObject]] = {}
    for item in declarations:
        for folder in _folders_applied(item, checkout):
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


def _folders_applied(item: KubeObject, checkout: Checkout) -> list[str]:
    """Return the folders that a declaration applies, but for the root, which most other repositories use too."""
    paths = [normal_path(str(source.get("path", default=""))) for source in argo_sources(item)]
    paths = [applied_folder(item, checkout)] if item.group == FLUX_KUSTOMIZE else paths
    return [path for path in paths if path != "."]


def _folder(item: KubeObject) -> str:
    return os.path.dirname(item.source) or "."


def _entry_of(folder: str, start: list[PlannedUnit | Resource]) -> str:
    """Return what `--entry` would be given for a tree: its file if it has only one, and else its folder."""
    files = {member.file for member in start if isinstance(member, Resource)}
    return files.pop() if len(files) == 1 else folder


def _start_files(tree: Tree) -> list[str]:
    return [member.file for member in tree.start if isinstance(member, Resource)]
