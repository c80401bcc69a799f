"""A whole repository, followed: its clusters, each with its objects and its definition."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location, Results, View, load_config, parse_objects
from krmkit.wording import listing

from .builds import read_file
from .checkout import Checkout
from .clusters import (
    Candidate,
    Cluster,
    candidates_among,
    find_candidates,
    is_taken,
    name_clusters,
    pair,
    sort_into_clusters,
)
from .entries import found_trees, given_tree, unreached
from .settings import RepositorySpec
from .units import Applied, Unit
from .walk import Tree, Walk


class Shape(NamedTuple):
    """What the user says of the repository."""

    entries: Sequence[str] = ()
    config: KubeObject | None = None
    # The other documents of the config files, among which may be cluster definitions.
    context: Sequence[KubeObject] = ()


class Followed(NamedTuple):
    checkout: Checkout
    clusters: list[Cluster]
    units: list[Unit]
    # By cluster.
    results: dict[str, Results]
    gaps: dict[str, str]
    # The definitions that may be those of the clusters that have none.
    unpaired: list[Candidate]


def follow(checkout: Checkout, shape: Shape, jobs: int, progress: Callable[[str], None]) -> Followed:
    listed = shape.config.each("spec", "clusters") if shape.config else []
    stated = list(zip(load_config(shape.config, RepositorySpec).clusters, listed, strict=True))
    named: list[tuple[str, Tree]] = []
    for settings, place in stated:
        entries = [settings.entry] if isinstance(settings.entry, str) else settings.entry
        named += [(settings.name, given_tree(entry, place.at("entry").location, checkout)) for entry in entries]
    pool = ThreadPoolExecutor(jobs)
    try:
        walk = Walk(checkout, pool, progress)
        if shape.entries or named:
            trees = [given_tree(entry, Location(field="--entry"), checkout) for entry in shape.entries]
            trees = list({tree.entry: tree for tree in trees}.values()) or [tree for _, tree in named]
            walk.follow(trees)
        else:
            trees = found_trees(checkout, walk)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    by_entry = {tree.entry: name for name, tree in named}
    names = [name for name, _ in named]
    if shape.entries or not named:
        derived = name_clusters(trees, merge=not shape.entries)
        names = [by_entry.get(tree.entry, name) for tree, name in zip(trees, derived, strict=True)]
    clusters = sort_into_clusters(trees, names)

    candidates = candidates_among([Applied(item, item.source) for item in shape.context])
    candidates = candidates or find_candidates(checkout, clusters)
    by_name = {cluster.name: cluster for cluster in clusters}
    for settings, place in stated:
        if settings.name not in by_name and not shape.entries:
            problem = f"no unit is applied to a cluster of this name; give its entry, or one of {listing(by_name)}"
            raise KrmError(problem, place.at("name"))
        if settings.definition and settings.name in by_name:
            by_name[settings.name].definition = _stated(
                settings.definition, settings.name, candidates, place.at("definition")
            )
    for cluster in clusters:
        cluster.is_settled = any(settings.name == cluster.name for settings, _ in stated)
    pair(clusters, candidates)

    results: dict[str, Results] = {name: Results() for name in names}
    gaps = checkout.gaps | unreached(checkout, trees)
    for tree, name in zip(trees, names, strict=True):
        results[name] += tree.results
        gaps |= tree.gaps
    free = [candidate for candidate in candidates if not is_taken(candidate, clusters)]
    gaps |= {
        f"{candidate.definition} in {candidate.file}": "it defines none of the clusters that were followed"
        for candidate in free
    }
    unpaired = [candidate for candidate in free if not candidate.is_for_tests]
    return Followed(checkout, clusters, [unit for tree in trees for unit in tree.units], results, gaps, unpaired)


def _stated(file: str, name: str, candidates: Sequence[Candidate], at: View) -> Candidate:
    path = os.path.normpath(file)
    found = [candidate for candidate in candidates if candidate.file == path]
    if not found:
        try:
            found = candidates_among([Applied(item, path) for item in parse_objects(read_file(path), source=path)])
        except KrmError as error:
            raise KrmError(f"{error.results[0].message} ({file})", at) from None
    chosen = [candidate for candidate in found if name in candidate.definition.aliases] if len(found) > 1 else found
    if not found:
        raise KrmError(f"{file} holds no cluster definition; `krmkit inject-cidrs --doc` lists the kinds", at)
    if len(chosen) != 1:
        raise KrmError(
            f"{file} defines {listing(one.definition for one in found)}; give the cluster one of those names", at
        )
    return chosen[0]


def config_to_write(followed: Followed) -> str:
    """A `Repository` on one line, with a definition still to be chosen for each cluster that has none."""
    clusters = []
    for cluster in followed.clusters:
        entries = cluster.entries[0] if len(cluster.entries) == 1 else f"[{', '.join(cluster.entries)}]"
        fields = [f"name: {cluster.name}", *([f"entry: {entries}"] if cluster.entries else [])]
        clusters.append(
            f"{{{', '.join(fields)}, definition: {cluster.definition.file if cluster.definition else 'FILE'}}}"
        )
    head = "apiVersion: krmkit.dev/v1, kind: Repository, metadata: {name: repository}"
    return f"{{{head}, spec: {{clusters: [{', '.join(clusters)}]}}}}"
