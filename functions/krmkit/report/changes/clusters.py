"""Compares two revisions of a repository, cluster by cluster."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import msgspec
from msgspec.structs import replace

from krm_sdk import KubeObject
from krmkit.encoded import searchable
from krmkit.load.clusters import DeployedCluster
from krmkit.load.repository import Followed
from krmkit.load.revision import FileChanges
from krmkit.model.excuse import Excuse
from krmkit.model.gap import Gap
from krmkit.model.resource import Resource
from krmkit.sops.objects import SECRET_FIELDS

from .access import changed_access
from .blind_spots import BlindSpots
from .notable import TOPICS, Notable, changed_ranges, notable_in
from .objects import Change, changes_between
from .pruning import is_pruned
from .recipients import changed_recipients

# A value that is made up whole: a password, a hash, a time, or a PEM block.
_ONE_TOKEN = r"(?s)[\w+/=.:$-]*\s*|-----BEGIN .*"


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
    for diff in (diff for diff in diffs if diff.name in before and diff.name in after):
        diff.gaps += _partly_made_up(after[diff.name], new, old)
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
        if _is_broken(change.old) or (change.new and not change.old and is_unknown(change.new, True)):
            diff.gaps.append(_unknown(change, name, "the revision"))
        elif _is_broken(change.new) or (change.old and not change.new and is_unknown(change.old, False)):
            diff.gaps.append(_unknown(change, name, "the work tree"))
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


def _is_broken(resource: Resource | None) -> bool:
    """Return whether an object comes from a build that went on after a fault, and so may lack a patch."""
    return bool(resource and resource.unit and not resource.unit.is_built)


def _partly_made_up(cluster: DeployedCluster, new: Followed, old: Followed) -> Iterator[Gap]:
    """Yield a gap for each value in which a chart's random part could hide a change."""
    for unit in (unit for unit in cluster.units if new.builds.get(unit.recipe) is not old.builds.get(unit.recipe)):
        for resource in (resource for resource in unit.resources if resource.made_up):
            for leaf in (leaf for leaf in resource.item.leaves() if leaf.path in resource.made_up):
                is_encoded = resource.item.kind == "Secret" and leaf.path[0] == "data"
                if not re.fullmatch(_ONE_TOKEN, searchable(leaf.text) if is_encoded else leaf.text):
                    why = "its chart makes up a part of this value anew, so the rest is not compared"
                    yield Gap(what=str(resource.item.at(*leaf.path).location), why=why, cluster=cluster.name)


def _unknown(change: Change, cluster: str, side: str) -> Gap:
    unit = change.resource.unit
    why = f"{side} does not show all of its objects, so they are not compared"
    return Gap(what=unit.name if unit else str(change), why=why, cluster=cluster)


def _as_applied(resource: Resource) -> Resource:
    """Return a Secret with the variables in its values filled in, and any other object as it is."""
    if (filled := resource.applied) is None:
        return resource
    item = resource.item.copy()
    item.update({(field,): filled.at(field) for field in SECRET_FIELDS if filled.has(field)})
    return replace(resource, item=item)


def _objects_of(cluster: DeployedCluster | None) -> list[Resource]:
    """Return what is applied to the cluster, and the values files of the charts that were not rendered."""
    if cluster is None:
        return []
    objects = [_as_applied(one) for unit in cluster.units for one in unit.resources]
    applied = {one.item.identity for one in objects}
    loose = (one for one in (*cluster.resources, *cluster.application_sets) if one.unit is None)
    objects += [one for one in loose if one.item.identity not in applied]
    for unit in (unit for unit in cluster.units if unit.unrendered_charts):
        for number, one in enumerate((one for one in unit.companions if one.item.kind != "Kustomization"), 1):
            metadata = {"name": f"{unit.name.rpartition('/')[2]}-{number}"}
            item = KubeObject({"kind": "ValuesFile", "metadata": metadata, "values": one.item.get()})
            objects.append(replace(one, item=item, unit=unit))
    return objects
