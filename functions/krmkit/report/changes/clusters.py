"""Compares two revisions of a repository, cluster by cluster."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import msgspec
from msgspec.structs import replace

from krm_sdk import KubeObject
from krmkit.load.clusters import DeployedCluster
from krmkit.load.repository import Followed
from krmkit.load.revision import FileChanges
from krmkit.model.excuse import Excuse
from krmkit.model.gap import Gap
from krmkit.model.resource import Resource

from .access import changed_access
from .blind_spots import BlindSpots
from .notable import TOPICS, Notable, changed_ranges, notable_in
from .objects import Change, changes_between
from .pruning import is_pruned
from .recipients import changed_recipients


class ClusterDiff(msgspec.Struct):
    name: str
    changes: list[Change] = []
    notable: list[Notable] = []
    # The removed objects that their manager leaves on the cluster.
    unpruned: set[Change] = set()
    gaps: list[Gap] = []


def compare(
    old: Followed, new: Followed, files: FileChanges, renamed: Mapping[str, str], excuses: Sequence[Excuse]
) -> list[ClusterDiff]:
    """Return what changes on each cluster. `renamed` has the new names of clusters, and `excuses` are the new ones."""
    before = {renamed.get(one.name, one.name): one for one in old.clusters}
    after = {one.name: one for one in new.clusters}
    blind = BlindSpots(old, renamed), BlindSpots(new, {})
    diffs = [_compare(name, before.get(name), after.get(name), *blind) for name in after | before]
    readers: dict[str, list[ClusterDiff]] = {}
    for diff in (diff for diff in diffs if diff.name in after):
        for file in {file for unit in after[diff.name].units for file in unit.files}:
            readers.setdefault(file, []).append(diff)
    # What no cluster's build reads may matter to any of them.
    for file, notable in _in_files(old, new, files, excuses):
        for diff in readers.get(file, diffs):
            diff.notable.append(notable)
    for diff in diffs:
        diff.notable = sorted(dict.fromkeys(diff.notable), key=lambda one: TOPICS.index(one.topic))
    return diffs


def _in_files(
    old: Followed, new: Followed, files: FileChanges, excuses: Sequence[Excuse]
) -> Iterator[tuple[str, Notable]]:
    for before, after in sorted({path: path for path in files.changed}.items() | files.renamed.items()):
        yield from ((after, one) for one in changed_recipients(old.checkout.root, before, new.checkout.root, after))
    for excuse in excuses:
        yield excuse.at.file, Notable("coverage", f"{excuse} is new, at {excuse.at.file}:{excuse.at.line}")


def _compare(
    name: str, old: DeployedCluster | None, new: DeployedCluster | None, old_spots: BlindSpots, new_spots: BlindSpots
) -> ClusterDiff:
    def is_unknown(resource: Resource, is_today: bool) -> bool:
        return old_spots.hides(resource, name, new_spots) if is_today else new_spots.hides(resource, name, old_spots)

    diff = ClusterDiff(name, notable=list(changed_access(old, new, is_unknown)))
    for change in changes_between(_objects_of(old), _objects_of(new)):
        if change.verb != "changed" and is_unknown(change.resource, change.verb == "added"):
            diff.gaps.append(_unknown(change, name, "the revision" if change.new else "the work tree"))
        else:
            diff.changes.append(change)
            is_deleted = change.new is None and is_pruned(
                change.resource, partial(new_spots.counterpart, own=old_spots)
            )
            diff.unpruned |= {change} if change.new is None and not is_deleted else set()
            diff.notable += notable_in(change, is_pruned=is_deleted)
    if old and new:
        diff.notable += changed_ranges(old, new)
    return diff


def _unknown(change: Change, cluster: str, side: str) -> Gap:
    unit = change.resource.unit
    why = f"{side} does not show all of its objects, so they are not compared"
    return Gap(what=unit.name if unit else str(change), why=why, cluster=cluster)


def _objects_of(cluster: DeployedCluster | None) -> list[Resource]:
    """Return what is applied to the cluster, and the values files of the charts that were not rendered."""
    if cluster is None:
        return []
    objects = [one for unit in cluster.units for one in unit.resources]
    applied = {one.item.identity for one in objects}
    objects += [one for one in cluster.resources if one.unit is None and one.item.identity not in applied]
    for unit in (unit for unit in cluster.units if unit.unrendered_charts):
        for number, one in enumerate((one for one in unit.companions if one.item.kind != "Kustomization"), 1):
            metadata = {"name": f"{unit.name.rpartition('/')[2]}-{number}"}
            item = KubeObject({"kind": "ValuesFile", "metadata": metadata, "values": one.item.get()})
            objects.append(replace(one, item=item, unit=unit))
    return objects
