"""Pairs each cluster with its definition, where the repository leaves no doubt."""

import os
from collections import Counter
from collections.abc import Collection, Sequence

from .checkout import Checkout, is_example, is_within
from .clusters import Candidate, DeployedCluster, free_among
from .entries import files_read
from .walk import Tree


def pair(
    clusters: Sequence[DeployedCluster],
    candidates: Sequence[Candidate],
    managed: Collection[Candidate],
    trees: Sequence[Tree],
    checkout: Checkout,
) -> set[Candidate]:
    """Give each cluster the definition that has its name, is filed under its entry or its name, or is the last one.

    The `managed` are Clusters of a fleet, which only their names can pair. Returns the definitions that seem to be
    examples, or to belong to a cluster that was not followed.
    """
    entries = [entry for cluster in clusters for entry in cluster.entries]
    names = {cluster.name for cluster in clusters}
    free = free_among(candidates, clusters)
    examples = {one for one in free if not one.is_applied and is_example(_telling_path(one), [*entries, *names])}
    free = [one for one in free if one not in examples]
    by_alias: dict[str, list[Candidate]] = {}
    for candidate in free:
        for alias in candidate.definition.aliases:
            by_alias.setdefault(alias, []).append(candidate)
    others = [one for one in free if one not in managed and names.isdisjoint(one.definition.aliases)]
    folder_names = Counter(os.path.basename(entry) for entry in entries)
    for cluster in (cluster for cluster in clusters if not cluster.is_settled):
        short = [name for entry in cluster.entries if folder_names[name := os.path.basename(entry)] == 1]
        named = by_alias.get(cluster.name) or [
            one for one in others if not set(short).isdisjoint(one.definition.aliases)
        ]
        inside = [one for entry in cluster.entries if entry != "." for one in others if is_within(one.file, entry)]
        filed = [one for one in others if cluster.name in os.path.splitext(one.file)[0].split("/")]
        if len(fitting := named or inside or (filed if len(clusters) > 1 else [])) == 1:
            cluster.definition = fitting[0]

    paired = [cluster.definition for cluster in clusters if cluster.definition and cluster.definition not in managed]
    real = [one for one in free_among(free, clusters) if not one.is_for_tests and one not in managed]
    rest = [one for one in clusters if not (one.definition or (one.is_settled and len(clusters) > 1))]
    # A cluster for the repository's own tests, such as tests/e2e, takes no other's definition away.
    rest = [one for one in rest if not (one.entries and is_example(os.path.dirname(one.entries[0])))] or rest
    if len(rest) != 1 or rest[0].is_settled:
        return examples
    foreign = {one for one in real if _is_filed_for_another(one, rest[0], checkout)}
    # Beside definitions that were paired, one that is filed as they are is named for its own cluster too.
    foreign |= {one for one in real if any(_is_filed_alike(one.file, other.file) for other in paired)}
    if len(real) == 1 and (foreign or _has_second_cluster(entries, trees, checkout)):
        return examples | set(real)
    if len(real) == 1:
        rest[0].definition = only = real[0]
        is_plain = only.definition.name in ("", "kubernetes") and only.file.count("/") < 2
        rest[0].is_paired_by_default = not is_plain or len(clusters) > 1
    return examples | foreign


def _telling_path(candidate: Candidate) -> str:
    """Return the path by which a definition may be an example. Omni calls each real one a template."""
    folder, name = os.path.split(candidate.file)
    item = candidate.definition.item
    return os.path.join(folder, name.replace("template", "")) if item.kind and not item.api_version else candidate.file


def _is_filed_alike(file: str, other: str) -> bool:
    """Return whether two paths differ in just one part."""
    parts, other_parts = file.split("/"), other.split("/")
    return len(parts) == len(other_parts) and sum(a != b for a, b in zip(parts, other_parts, strict=True)) <= 1


def _is_filed_for_another(candidate: Candidate, cluster: DeployedCluster, checkout: Checkout) -> bool:
    """Return whether the cluster's folder has a neighbour with the name of the definition, or of its folder."""
    folders, aliases = set(checkout.visible_folders), candidate.definition.aliases
    declaring = {os.path.dirname(item.source) for item in checkout.declarations}
    for own in (folder for folder in folders if os.path.basename(folder) == cluster.name):
        for name in {*aliases, *candidate.file.split("/")[:-1]} - {cluster.name}:
            neighbour = os.path.join(os.path.dirname(own), name)
            # talos/ beside kubernetes/ divides a repository by tool, and not by cluster.
            is_by_tool = is_within(candidate.file, neighbour) and any(is_within(top, own) for top in cluster.entries)
            if neighbour in folders and not (is_by_tool and neighbour not in declaring):
                return True
    return False


def _has_second_cluster(entries: Sequence[str], trees: Sequence[Tree], checkout: Checkout) -> bool:
    """Return whether anything that was not followed points to another cluster."""
    if any(not is_example(error.location.file, entries) for error in checkout.broken_definitions):
        return True
    if any(one.item.may_contain("clusters:", "kubeConfig") for tree in trees for one in tree.unfollowed):
        return True
    read = files_read(trees)
    followed = {item.identity for item in checkout.declarations if item.source in read}
    visited = {file.rsplit("/", up)[0] for file in read for up in range(file.count("/") + 1)}
    parents = {entry.rsplit("/", up)[0] for entry in entries for up in range(1, entry.count("/") + 1)} | {""}
    for item in checkout.declarations:
        if item.source in read or is_example(item.source, entries):
            continue
        # The outermost folder around it, of which nothing was read.
        parts = item.source.split("/")
        apart = next((path for n in range(1, len(parts)) if (path := "/".join(parts[:n])) not in visited), None)
        if apart and (os.path.dirname(apart) in parents or item.identity in followed):
            return True
    return False
