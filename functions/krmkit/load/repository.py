"""A whole repository, followed: its clusters, each with its objects and its definition."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location, Results, View, load_config, parse_objects
from krmkit.wording import listing

from .programs import build_pool
from .unit_builds import read_file
from .checkout import Checkout, is_example
from .clusters import Candidate, DeployedCluster, candidates_among, find_candidates, free_among, name_clusters, sort_into_clusters
from .deliveries import deliver, find_deliveries, managed_fleet
from .entries import files_read, found_trees, given_tree, other_trees, unreached
from .pairing import pair
from .config import RepositorySpec
from .planned_units import Applied, Unit
from .walk import Tree, Walk

_UNUSED = "it defines none of the clusters that were followed"
_DOUBTFUL = "it may be an example, or another cluster's; to use it, name it in a Repository config in krmkit.yaml"


class Shape(NamedTuple):
    """What the user says of the repository."""

    entries: Sequence[str] = ()
    config: KubeObject | None = None
    # The other documents of the config files, among which may be cluster definitions.
    context: Sequence[KubeObject] = ()
    # Whether to build the clusters that the user left out too, since they may share files with these.
    wants_others: bool = False
    # The repository's real path, from which an absolute path in the config is taken, in a copy too.
    top: str = "/"

    def relative(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(path), self.top) if os.path.isabs(path) else os.path.normpath(path)


class Followed(NamedTuple):
    checkout: Checkout
    clusters: list[DeployedCluster]
    units: list[Unit]
    # By cluster.
    results: dict[str, Results]
    gaps: dict[str, str]
    # The definitions that may be those of the clusters that have none.
    unpaired: list[Candidate]
    # The clusters that were built and are not checked, and their units.
    others: list[DeployedCluster]
    other_units: list[Unit]
    # The declarations that no build went through: those never reached, and those that could not be followed.
    unfollowed: list[Applied]


def follow(checkout: Checkout, shape: Shape, jobs: int, progress: Callable[[str], None]) -> Followed:
    listed = shape.config.each("spec", "clusters") if shape.config else []
    stated = list(zip(load_config(shape.config, RepositorySpec).clusters, listed, strict=True))
    named: list[tuple[str, Tree]] = []
    for settings, place in stated:
        entries = [settings.entry] if isinstance(settings.entry, str) else settings.entry
        named += [
            (settings.name, given_tree(shape.relative(entry), place.at("entry").location, checkout))
            for entry in entries
        ]
    left_out: list[Tree] = []
    same: set[Tree] = set()
    with build_pool(jobs) as pool:
        walk = Walk(checkout, pool, progress)
        if shape.entries or named:
            trees = [given_tree(entry, Location(field="--entry"), checkout) for entry in shape.entries]
            trees = list({tree.entry: tree for tree in trees}.values()) or [tree for _, tree in named]
            walk.follow(trees)
            left_out, same = other_trees(checkout, walk, trees) if shape.wants_others else ([], set())
        else:
            trees = found_trees(checkout, walk)
    by_entry = {tree.entry: name for name, tree in named}
    names = [name for name, _ in named]
    if shape.entries or not named:
        derived = name_clusters(trees, merge=not shape.entries)
        names = [by_entry.get(tree.entry, name) for tree, name in zip(trees, derived, strict=True)]
    clusters = sort_into_clusters(trees, names)

    candidates = candidates_among([Applied(item, item.source) for item in shape.context])
    candidates = candidates or find_candidates(checkout, clusters)
    by_name = {cluster.name: cluster for cluster in clusters}
    deliveries = list(find_deliveries(clusters, candidates))
    managed = managed_fleet(deliveries, clusters, candidates)
    managed_names = {alias for candidate in managed for alias in candidate.definition.aliases}
    for settings, place in stated:
        if settings.name in managed_names and settings.name not in by_name and settings.definition:
            clusters.append(by_name.setdefault(settings.name, DeployedCluster(settings.name)))
        if settings.name not in by_name and not shape.entries:
            problem = f"no unit is applied to a cluster of this name; give its entry, or one of {listing(by_name)}"
            raise KrmError(problem, place.at("name"))
        if settings.definition and settings.name in by_name:
            by_name[settings.name].definition = _stated(
                shape.relative(settings.definition), settings.name, candidates, place.at("definition")
            )
    for cluster in clusters:
        cluster.is_settled = any(settings.name == cluster.name for settings, _ in stated)
    doubtful = pair(clusters, candidates, managed, trees, checkout)
    deliver(deliveries, clusters)

    results: dict[str, Results] = {name: Results() for name in names}
    gaps = checkout.gaps | unreached(checkout, trees)
    for tree, name in zip(trees, names, strict=True):
        results[name] += tree.results
        gaps |= tree.gaps
    free = free_among(candidates, clusters)
    gaps |= {
        f"{candidate.definition} in {candidate.file}": _DOUBTFUL if candidate in doubtful else _UNUSED
        for candidate in free
    }
    unpaired = [candidate for candidate in free if not candidate.is_for_tests and candidate not in doubtful]
    others = sort_into_clusters(left_out, [f"at {tree.entry}" for tree in left_out])
    units, other_units = ([unit for tree in some for unit in tree.units] for some in (trees, left_out))
    read = files_read([*trees, *left_out, *same])
    unfollowed = [Applied(item, item.source) for item in checkout.declarations if item.source not in read]
    unfollowed += [declaration for tree in (*trees, *left_out) for declaration in tree.unfollowed]
    for error in checkout.broken_definitions:
        if error.location.file not in read and not is_example(error.location.file, [tree.entry for tree in trees]):
            gaps.pop(error.location.file, None)
            problem = f"this cluster definition cannot be parsed: {error.message}"
            results.setdefault("", Results()).error(problem, error.location)
    return Followed(checkout, clusters, units, results, gaps, unpaired, others, other_units, unfollowed)


def _stated(path: str, name: str, candidates: Sequence[Candidate], at: View) -> Candidate:
    found = [candidate for candidate in candidates if candidate.file == path]
    if not found:
        try:
            found = candidates_among([Applied(item, path) for item in parse_objects(read_file(path), source=path)])
        except KrmError as error:
            raise KrmError(f"{error.results[0].message} ({path})", at) from None
    chosen = [candidate for candidate in found if name in candidate.definition.aliases] if len(found) > 1 else found
    if not found:
        raise KrmError(f"{path} holds no cluster definition; `krmkit inject-cidrs --doc` lists the kinds", at)
    if len(chosen) != 1:
        raise KrmError(
            f"{path} defines {listing(one.definition for one in found)}; give the cluster one of those names", at
        )
    return chosen[0]


def config_to_write(followed: Followed) -> str:
    """A `Repository` on one line, with a definition still to be chosen for each cluster that has none."""
    clusters = []
    for cluster in (cluster for cluster in followed.clusters if not cluster.is_unknown):
        entries = cluster.entries[0] if len(cluster.entries) == 1 else f"[{', '.join(cluster.entries)}]"
        fields = [f"name: {cluster.name}", *([f"entry: {entries}"] if cluster.entries else [])]
        clusters.append(
            f"{{{', '.join(fields)}, definition: {cluster.definition.file if cluster.definition else 'FILE'}}}"
        )
    head = "apiVersion: krmkit.dev/v1, kind: Repository, metadata: {name: repository}"
    return f"{{{head}, spec: {{clusters: [{', '.join(clusters)}]}}}}"
