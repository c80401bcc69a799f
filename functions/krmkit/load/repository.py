"""A whole repository, followed: its clusters, each with its objects and its definition."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location, View, load_config
from krmkit.definitions import Definition
from krmkit.definitions.files import parse_definition_file
from krmkit.model.cluster import Fleet, Repository
from krmkit.model.finding import Finding
from krmkit.model.gap import Gap
from krmkit.model.resource import Resource, Unit
from krmkit.root import confined_to
from krmkit.wording import listing

from .chart_entries import is_chart
from .checkout import Checkout, is_example, normal_url
from .clusters import (
    Candidate,
    DeployedCluster,
    candidates_among,
    find_candidates,
    free_among,
    name_clusters,
    sort_into_clusters,
)
from .config import RepositorySpec
from .deliveries import deliver, find_deliveries, managed_fleet
from .entries import files_read, found_trees, given_tree, manifests_reached, other_trees, unreached
from .flux.installers import Installers
from .flux.variables import given_variables
from .kustomize.source_finder import SourceFinder
from .pairing import pair
from .programs import build_pool
from .source_folders import find_sources, state_sources, unused_sources
from .walk import Builds, Tree, Walk

_UNREAD_TEMPLATE = "it seems to be a Talos config, but cannot be read without running its template"
_STATE_RANGES = "write `cluster.network` outside every condition, in a file with no include or macro"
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
    # The names of the clusters to keep to. Empty for all.
    only: Sequence[str] = ()
    # Builds of another revision that hold for this one too.
    builds: Builds = {}
    # The folder of each source that `--source` names, from `top`.
    sources: Mapping[str, str] = {}
    # The name of each entry's cluster, once a first walk has shown it.
    names: Mapping[str, str] = {}

    def relative(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(path), self.top) if os.path.isabs(path) else os.path.normpath(path)


class Followed(NamedTuple):
    checkout: Checkout
    clusters: list[DeployedCluster]
    repository: Repository
    # The URLs that stand for it.
    urls: set[str]
    # The clusters that were built and are not checked, and their units.
    others: list[DeployedCluster]
    other_units: list[Unit]
    # The declarations that no build went through: those never reached, and those that could not be followed.
    unfollowed: list[Resource]
    builds: Builds


def follow(checkout: Checkout, shape: Shape, jobs: int, progress: Callable[[str], None]) -> Followed:
    """Build every unit of a repository, and sort their objects into clusters."""
    with confined_to(checkout.root):
        followed = _follow(checkout, shape, jobs, progress)
    return _narrowed(followed, shape.only) if shape.only else followed


def _narrowed(followed: Followed, names: Sequence[str]) -> Followed:
    """Return the repository with all but these clusters among the others."""
    known, repository = [cluster.name for cluster in followed.clusters], followed.repository
    if unknown := [name for name in names if name not in known]:
        raise KrmError(f"there is no cluster {unknown[0]}", advice=f"give --cluster one of {listing(known, 20)}")
    rest = [cluster for cluster in followed.clusters if cluster.name not in names]
    repository.clusters = kept = [cluster for cluster in followed.clusters if cluster.name in names]
    repository.units = [unit for cluster in kept for unit in cluster.units]
    other_units = [*followed.other_units, *(unit for cluster in rest for unit in cluster.units)]
    return followed._replace(clusters=kept, others=[*followed.others, *rest], other_units=other_units)


def _follow(checkout: Checkout, shape: Shape, jobs: int, progress: Callable[[str], None]) -> Followed:
    listed = shape.config.each("spec", "clusters") if shape.config else []
    stated = list(zip(load_config(shape.config, RepositorySpec).clusters, listed, strict=True))
    installers = Installers(checkout)
    checkout.source_folders.clear()
    state_sources(checkout, shape.config, shape.sources, shape.top)
    find_sources(checkout, installers.pushed)
    named: list[tuple[str, Tree]] = []
    for settings, place in stated:
        entries = [settings.entry] if isinstance(settings.entry, str) else settings.entry
        values = [shape.relative(file) for file in settings.value_files]
        if values and not any(is_chart(shape.relative(entry), checkout) for entry in entries):
            raise KrmError("no entry of this cluster is a chart", place.at("valueFiles"), advice="remove these")
        named += [
            (settings.name, given_tree(shape.relative(entry), place.at("entry").location, checkout, values))
            for entry in entries
        ]
    left_out: list[Tree] = []
    same: set[Tree] = set()
    with build_pool(jobs) as pool:
        walk = Walk(checkout, pool, progress, shape.builds)
        walk.variables = given_variables(shape.config)
        walk.names = shape.names or {tree.entry: name for name, tree in named}
        if shape.entries or named:
            trees = [given_tree(entry, Location(field="--entry"), checkout) for entry in shape.entries]
            # A chart keeps the values files that the config gives it.
            trees = [next((same for _, same in named if same.entry == tree.entry), tree) for tree in trees]
            trees = list({tree.entry: tree for tree in trees}.values()) or [tree for _, tree in named]
            walk.follow(trees)
            left_out, same = (
                other_trees(checkout, walk, installers.installs, trees) if shape.wants_others else ([], set())
            )
        else:
            trees = found_trees(checkout, walk, installers.installs)
    by_entry = {tree.entry: name for name, tree in named}
    names = [name for name, _ in named]
    if shape.entries or not named:
        derived = name_clusters(trees, checkout, merge=not shape.entries)
        names = [by_entry.get(tree.entry, name) for tree, name in zip(trees, derived, strict=True)]
    final = {tree.entry: name for tree, name in zip(trees, names, strict=True)}
    if not shape.names and any(walk.variables.get(final[tree.entry], {}) != walk.given(tree) for tree in trees):
        return _follow(checkout, shape._replace(builds=walk.builds, names=final), jobs, progress)
    clusters = sort_into_clusters(trees, names)

    candidates = candidates_among([Resource(item, item.source) for item in shape.context])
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
                shape.relative(settings.definition), settings.name, candidates, checkout, place.at("definition")
            )
    # A cluster that is listed for its variables' sake is still paired.
    settled = {settings.name for settings, place in stated if place.has("definition") or not settings.variables}
    for cluster in clusters:
        cluster.is_settled = cluster.is_unknown or cluster.name in settled
    doubtful = pair(clusters, candidates, managed, trees, checkout)
    deliver(deliveries, clusters)

    gaps, free = checkout.gaps | unreached(checkout, trees), free_among(candidates, clusters)
    gaps |= {gap.what: gap for gap in unused_sources(checkout, shape.config, shape.sources)}
    for one in free:
        what = f"{one.definition} in {one.file}"
        gaps[what] = Gap(what=what, why=_DOUBTFUL if one in doubtful else _UNUSED, at=Location(file=one.file, line=1))
    for path in checkout.unread_definitions:
        if not is_example(path, [tree.entry for tree in trees]):
            gaps[path] = Gap(what=path, why=_UNREAD_TEMPLATE, advice=_STATE_RANGES, at=Location(file=path, line=1))
    unpaired = [candidate for candidate in free if not candidate.is_for_tests and candidate not in doubtful]
    read = files_read([*trees, *left_out, *same])
    broken = [
        error
        for error in checkout.broken_definitions
        if error.location.file not in read and not is_example(error.location.file, [tree.entry for tree in trees])
    ]
    repository = Repository(
        root=checkout.root,
        files=checkout.searched,
        manifests={} if shape.entries or shape.only else manifests_reached(checkout, trees),
        clusters=clusters,
        units=[unit for tree in trees for unit in tree.units],
        is_own_url=lambda url: normal_url(url) in walk.urls,
        gaps=[gap for path, gap in gaps.items() if all(path != error.location.file for error in broken)],
        broken_definitions=[Finding.of(error) for error in broken],
        # A management cluster applies the definitions of others, so those raise no doubt.
        spare_definitions=list(dict.fromkeys(one.file for one in unpaired if not one.is_applied)),
    )
    fleet, finder = _fleet(clusters, unpaired), SourceFinder(whole=False)
    for cluster in clusters:
        cluster.settle(shape.context)
        cluster.repository, cluster.root, cluster.fleet = repository, checkout.root, fleet
        cluster.source_files = finder.files_of
    others = sort_into_clusters(left_out, [f"at {tree.entry}" for tree in left_out])
    unfollowed = [Resource(item, item.source) for item in checkout.declarations if item.source not in read]
    unfollowed += [declaration for tree in (*trees, *left_out) for declaration in tree.unfollowed]
    other_units = [unit for tree in left_out for unit in tree.units]
    return Followed(checkout, clusters, repository, walk.urls, others, other_units, unfollowed, walk.builds)


def _fleet(clusters: Sequence[DeployedCluster], unpaired: Sequence[Candidate]) -> Fleet:
    defined = [(cluster.name, cluster.definition) for cluster in clusters if cluster.definition]
    defined += [(candidate.definition.name, candidate) for candidate in unpaired if candidate.is_applied]
    parts = dict.fromkeys(part.item for _, candidate in defined for part in candidate.parts)
    return Fleet([Definition(name, candidate.definition.item) for name, candidate in defined], list(parts))


def _stated(path: str, name: str, candidates: Sequence[Candidate], checkout: Checkout, at: View) -> Candidate:
    found = [candidate for candidate in candidates if candidate.file == path]
    if not found:
        try:
            found = candidates_among(
                [Resource(item, path) for item in parse_definition_file(checkout.read(path), path)]
            )
        except KrmError as error:
            raise KrmError(f"{error.results[0].message} ({path})", at) from None
    chosen = [candidate for candidate in found if name in candidate.definition.aliases] if len(found) > 1 else found
    if not found:
        raise KrmError(f"{path} holds no cluster definition", at, advice="`krmkit inject-cidrs --doc` lists the kinds")
    if len(chosen) != 1:
        raise KrmError(
            f"{path} defines {listing(one.definition for one in found)}",
            at,
            advice="give the cluster one of those names",
        )
    return chosen[0]
