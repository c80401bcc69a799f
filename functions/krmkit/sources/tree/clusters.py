"""Sorts the trees' objects into clusters, and pairs each cluster with its definition where that is certain."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from krm_sdk import KrmError, KubeObject
from krmkit.cluster import Definition, Ownership, describe, find_definitions

from .argo import destination_of
from .checkout import ARGO, Checkout, is_within
from .flux import remote_cluster
from .units import Applied
from .walk import Tree


class Cluster(msgspec.Struct, eq=False):
    name: str
    # Empty for one that units reach through a kubeconfig or a destination.
    entries: list[str] = []
    objects: list[Applied] = []
    # What the steps see besides: values files, and what units of other clusters hold for this one.
    companions: list[Applied] = []
    definition: "Candidate | None" = None
    # Whether the config lists it, so that having no definition is meant.
    is_settled: bool = False


class Candidate(msgspec.Struct, eq=False):
    """A cluster definition, with the objects that complete it."""

    definition: Definition
    file: str
    parts: list[Applied]
    # Whether a unit applies it, as on a management cluster.
    is_applied: bool = False

    @property
    def is_for_tests(self) -> bool:
        """A kind cluster is usually there for the repository's own tests."""
        return self.definition.item.group == "kind.x-k8s.io"


def sort_into_clusters(trees: Sequence[Tree], names: Sequence[str]) -> list[Cluster]:
    """`names` has the cluster of each tree."""
    clusters: dict[str, Cluster] = {}

    def cluster_named(name: str) -> Cluster:
        return clusters.setdefault(name, Cluster(name))

    for tree, home in zip(trees, names, strict=True):
        cluster_named(home).entries.append(tree.entry)
    for tree, home in zip(trees, names, strict=True):
        placed = [(unit.cluster, applied) for unit in tree.units for applied in unit.objects] + tree.loose
        for holder, applied in placed:
            item = applied.item
            # A release is checked with the cluster that it is installed on.
            if item.is_kind("Application", group=ARGO):
                cluster_named(destination_of(item) or holder or home).objects.append(applied)
            elif item.kind == "HelmRelease" and (remote := remote_cluster(item)):
                cluster_named(remote).objects.append(applied)
                sources = (
                    (holder, entry.get_str("kind", default=""), item.namespace, entry.get_str("name", default=""))
                    for entry in item.each("spec", "valuesFrom")
                )
                cluster_named(remote).companions += [tree.known[key] for key in sources if key in tree.known]
            elif not item.is_kind("ApplicationSet", group=ARGO):
                cluster_named(holder or home).objects.append(applied)
        for unit in tree.units:
            cluster_named(unit.cluster or home).companions += unit.companions
    for cluster in clusters.values():
        cluster.companions = list(
            {applied.item.source + applied.item.name: applied for applied in cluster.companions}.values()
        )
    return list(clusters.values())


def name_clusters(trees: Sequence[Tree], *, merge: bool) -> list[str]:
    """Each tree is a cluster, named by what sets its path apart. With `merge`, Argo CD's roots may share one."""
    folders = [os.path.dirname(tree.entry) if os.path.isfile(tree.entry) else tree.entry for tree in trees]
    argo = [tree for tree in trees if all(isinstance(root, Applied) and root.item.group == ARGO for root in tree.start)]
    if merge and argo and not _collide(argo):
        others = [folder for tree, folder in zip(trees, folders, strict=True) if tree not in argo]
        shared = os.path.commonpath([folder for tree, folder in zip(trees, folders, strict=True) if tree in argo])
        folders = [
            (others[0] if len(others) == 1 else shared) if tree in argo else folder
            for tree, folder in zip(trees, folders, strict=True)
        ]
    paths = {folder: [part for part in folder.split("/") if part not in ("", ".")] for folder in folders}
    while len(paths) > 1 and all(len(parts) > 1 for parts in paths.values()):
        ends = [end for end in (0, -1) if len({parts[end] for parts in paths.values()}) == 1]
        if not ends:
            break
        for parts in paths.values():
            parts.pop(ends[0])
    return ["-".join(paths[folder] if len(paths) > 1 else paths[folder][-1:]) or "default" for folder in folders]


def _collide(trees: Sequence[Tree]) -> bool:
    """Whether two of them install something of one name, which they could not on one cluster."""
    counts: Counter[tuple[str, ...]] = Counter()
    for tree in trees:
        applied = [applied for unit in tree.units if not unit.cluster for applied in unit.objects]
        items = [member.item for member in (*applied, *(member for _, member in tree.loose))]
        counts.update({item.identity for item in items if item.kind in ("Application", "DaemonSet")})
    return any(count > 1 for count in counts.values())


def find_candidates(checkout: Checkout, clusters: Sequence[Cluster]) -> list[Candidate]:
    """Every definition, as a unit builds it or else as it is written. Those that say the same count once."""
    found: list[Candidate] = []
    for cluster in clusters:
        found += candidates_among(cluster.objects, is_applied=True)
    built = {candidate.file for candidate in found}
    read = {file for cluster in clusters for applied in cluster.objects if applied.unit for file in applied.unit.files}
    for file, items in checkout.definition_files.items():
        if file not in built and file not in read:
            found += candidates_among([Applied(item, file) for item in items])
    distinct: dict[object, Candidate] = {}
    for candidate in found:
        key: object = candidate
        with suppress(KrmError):
            facts = describe(candidate.definition, [part.item for part in candidate.parts])
            key = candidate.definition.name, *(tuple(map(str, ranges)) for ranges in (facts.pods, facts.services))
        distinct.setdefault(key, candidate)
    return list(distinct.values())


def candidates_among(objects: Sequence[Applied], *, is_applied: bool = False) -> list[Candidate]:
    by_item = {applied.item: applied for applied in objects}
    definitions = find_definitions(by_item)
    ownership, defining = Ownership(list(by_item)), {definition.item for definition in definitions}

    def parts_of(definition: Definition) -> list[KubeObject]:
        if is_applied:
            return ownership.parts_of(definition)
        return [item for item in by_item if item is definition.item or item not in defining]

    return [
        Candidate(
            definition, by_item[definition.item].file, [by_item[item] for item in parts_of(definition)], is_applied
        )
        for definition in definitions
    ]


def pair(clusters: Sequence[Cluster], candidates: Sequence[Candidate]) -> None:
    """A definition is a cluster's if it has its name, is alone in its entry folder, or both are the only ones."""
    unpaired = [cluster for cluster in clusters if not cluster.is_settled]
    free = [candidate for candidate in candidates if not is_taken(candidate, clusters)]
    for cluster in unpaired:
        named = [candidate for candidate in free if cluster.name in candidate.definition.aliases]
        inside = [
            candidate
            for candidate in free
            if any(entry != "." and is_within(candidate.file, entry) for entry in cluster.entries)
            and not any(other.name in candidate.definition.aliases for other in clusters)
        ]
        if len(named or inside) == 1:
            cluster.definition = (named or inside)[0]
    real = [candidate for candidate in free if not candidate.is_for_tests]
    if len(clusters) == len(unpaired) == len(real) == 1 and clusters[0].definition is None:
        clusters[0].definition = real[0]


def is_taken(candidate: Candidate, clusters: Sequence[Cluster]) -> bool:
    taken = (
        (cluster.definition.file, cluster.definition.definition.name) for cluster in clusters if cluster.definition
    )
    return (candidate.file, candidate.definition.name) in taken
