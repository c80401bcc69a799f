"""Makes the edits in a copy of the repository, and keeps those that a build confirms."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress

from krm_sdk import Document, KrmError, KubeObject
from krmkit.kube.key_path import KeyPath
from krmkit.kube.kustomization import NAME_HASH
from krmkit.load.checkout import Checkout
from krmkit.load.repository import Followed
from krmkit.load.source_fields import ParsedFiles
from krmkit.model.resource import Resource
from krmkit.rules.runner import Outcome
from krmkit.wording import listing

from ..writer import Replacement
from .corrections import Correction, Edit, changes_between
from .plan import BY_HAND, Fix, Obstacle, corrections_in

# A cluster, a unit or file, and an object's kind, namespace and name.
_Key = tuple[str, ...]
# Follows a copy of the repository, and runs the rules on its stated facts.
LoadAndCheck = Callable[[Checkout], tuple[Followed, Outcome]]

_MOST_BUILDS = 8
_HASH = re.compile(rf"{NAME_HASH}\b")
# The words of a variable's name that say which fact of a cluster it holds, and those that say in which form.
_FACT = "pods?|svc|services?|cluster|(core)?dns|kube(rnetes)?|k8s|cni|api(server)?"
_FORM = "cidrs?|subnet|range|net(work)?|ip|(ip)?v[46]|addr(ess)?|domain|host|port|server|endpoint"
_LARGEST_UNREAD = 2**20


def confirm(
    fixes: list[Fix], followed: Followed, before: dict[_Key, Resource], load_and_check: LoadAndCheck
) -> tuple[set[Fix], dict[str, Replacement], dict[_Key, Resource]]:
    """Return the fixes that hold, the files' new contents, and the objects as they then are."""
    builds = 0
    while builds < _MOST_BUILDS and (trying := [one for one in fixes if all(one.options)]):
        if (edited := _edit(trying, ParsedFiles(followed.checkout.root))) is None:
            continue
        rebuilt, outcome = _rebuild(followed, edited, load_and_check)
        after, builds = by_key(rebuilt), builds + 1
        faults = dict(_faults(trying, before, after))
        if not (faults := faults or dict(_fixes_that_break_other_objects(trying, fixes, before, outcome))):
            return set(trying), edited, after
        for one, obstacle in faults.items():
            one.give_up(obstacle)
    return set(), {}, before


def _edit(fixes: list[Fix], files: ParsedFiles) -> dict[str, Replacement] | None:
    """Return the new content of each file, or None if a fix has had to give way."""
    done: dict[object, tuple[Fix, Edit]] = {}
    for one in fixes:
        try:
            for edit in one.edits:
                # Two clusters may ask for the same edit of a file that they share.
                other, earlier = done.setdefault(edit.place[:4], (one, edit))
                if earlier is edit:
                    edit.apply(files)
                elif earlier.value != edit.value:
                    obstacles = _shared(one, other.cluster, other.resource), _shared(other, one.cluster, one.resource)
                    one.give_up(obstacles[0])
                    other.give_up(obstacles[1])
                    return None
        except KrmError as error:
            one.give_up(Obstacle(error.results[0].problem, BY_HAND))
            return None
    contents: dict[str, Replacement] = {}
    for file, place in {edit.place.file: edit.place for one in fixes for edit in one.edits}.items():
        try:
            contents[file] = Replacement(file, *files.before_and_after(file, place.document))
        except KrmError as error:
            for one in fixes:
                if any(edit.place.file == file for edit in one.edits):
                    one.give_up(Obstacle(error.results[0].problem, BY_HAND))
            return None
    return contents


def _rebuild(
    followed: Followed, contents: dict[str, Replacement], load_and_check: LoadAndCheck
) -> tuple[Followed, Outcome]:
    """Check a copy of the repository that has the edits. Large files that no build reads are empty there."""
    checkout, root = followed.checkout, followed.checkout.root
    read = {file for unit in (*followed.repository.units, *followed.other_units) for file in unit.files}
    edited = {root.real_name(file): replacement.content for file, replacement in contents.items()}
    with tempfile.TemporaryDirectory(prefix="krmkit-") as scratch:
        for file in checkout.files:
            os.makedirs(os.path.dirname(target := os.path.join(scratch, file)), exist_ok=True)
            with open(target, "xb") as copy, open(source := root.absolute(file), "rb") as original:
                if (real := root.real_name(file)) in edited:
                    copy.write(edited[real])
                elif file in read or file.endswith((".yaml", ".yml")) or os.path.getsize(source) <= _LARGEST_UNREAD:
                    shutil.copyfileobj(original, copy)
        for name, folder in checkout.folder_links.items():
            os.makedirs(os.path.dirname(link := os.path.join(scratch, name)), exist_ok=True)
            os.symlink(os.path.join(scratch, folder), link)
        return load_and_check(Checkout(scratch, checkout.remotes, checkout.exclude))


def by_key(followed: Followed) -> dict[_Key, Resource]:
    return {
        key_of(cluster.name, member): member
        for cluster in (*followed.clusters, *followed.others)
        for member in (*cluster.companions, *cluster.resources)
    }


def key_of(cluster: str, resource: Resource) -> _Key:
    item = resource.item
    return (
        cluster,
        resource.unit.name if resource.unit else resource.file,
        item.kind,
        item.namespace,
        resource.file if ("metadata", "name") in resource.made_up else _HASH.sub("", item.name),
    )


def _faults(
    fixes: list[Fix], before: dict[_Key, Resource], after: dict[_Key, Resource]
) -> Iterator[tuple[Fix, Obstacle]]:
    """Yield the fixes after which an object, in any cluster, is not what the rules asked for."""
    asked = {key_of(one.cluster, one.resource): one for one in fixes}
    edits = [(one.cluster, edit) for one in fixes for edit in one.edits]
    variables = [(cluster, edit.variable) for cluster, edit in edits if edit.variable]
    asking = {cluster for cluster, _ in edits} - {at for at, name in variables if not _names_a_cluster_fact(name)}
    edited = {edit.place.file for _, edit in edits}
    carried: dict[object, set[KeyPath]] = {}
    for one in fixes:
        for carrier, path in (pair for edit in one.edits for pair in edit.place.carriers):
            carried.setdefault(_identity(carrier), set()).add(path)
    for key, old in before.items():
        new, own = after.get(key), asked.get(key)
        if new is not None and own is None and not real_changes(old, new):
            continue
        # What a chart renders follows its values, whose holders are judged here too.
        if old.chart and not own and key[0] in asking and old.file not in edited - _files_with_values(old):
            continue
        wanted = {change.path: change.new for change in own.changes} if own else {}
        if own and (new is None or not all(_same(value_at(new, path), value) for path, value in wanted.items())):
            names = listing(sorted({edit.place.file for edit in own.edits}))
            yield own, Obstacle(f"editing {names} does not give this result", BY_HAND)
        elif new is None or _has_other_changes(
            old, new, {*wanted, *carried.get(_identity(old.item), ())}, key[0] in asking
        ):
            yield from ((one, _shared(one, key[0], old)) for one in _suspects(fixes, old))


def _identity(item: KubeObject) -> object:
    """Return what stands for an object. A cluster has its own copy of each values file."""
    return item if item.kind else item.source


def _files_with_values(resource: Resource) -> set[str]:
    return {given.holder.file for given in resource.unit.all_values} if resource.unit else set()


def _has_other_changes(old: Resource, new: Resource, expected: set[KeyPath], may_follow: bool) -> bool:
    """Return whether an object changed in a field that no fix asked for, and that may not follow a variable."""
    follows = may_follow and old.template and new.template
    return any(
        expected.isdisjoint(change.path[:depth] for depth in range(len(change.path) + 1))
        and not (follows and value_at(old, change.path, True) == value_at(new, change.path, True))
        for change in real_changes(old, new)
    )


def real_changes(old: Resource, new: Resource) -> list[Correction]:
    if old.item.to_yaml() == new.item.to_yaml():
        return []
    changes = (one for one in changes_between(old.item.get(), new.item.get()) if not _same(one.old, one.new))
    return [one for one in changes if not any(path[: len(one.path)] == one.path for path in old.made_up)]


def _fixes_that_break_other_objects(
    trying: list[Fix], fixes: list[Fix], before: dict[_Key, Resource], judged: Outcome
) -> Iterator[tuple[Fix, Obstacle]]:
    """Yield the fixes after which an object that was right is wrong, as when two fields share a variable."""
    still_wrong = {key_of(one.cluster, one.resource) for one in set(fixes).difference(trying)}
    for key in {key_of(*wrong) for wrong in corrections_in(judged)} - still_wrong:
        if key in before:
            yield from ((one, _shared(one, key[0], before[key])) for one in _suspects(trying, before[key]))


def _shared(one: Fix, cluster: str, other: Resource) -> Obstacle:
    names = listing(sorted({edit.place.file for edit in one.edits}))
    if one.cluster == cluster:
        return Obstacle(f"{other.item.location} takes a value from {names} too", f"give each its own, or {BY_HAND}")
    problem = f"{one.cluster} and the cluster {cluster} share {names} but need different values"
    return Obstacle(problem, "use a patch or a variable for each cluster")


def _names_a_cluster_fact(variable: str) -> bool:
    """Return whether a variable is named for a fact of the cluster, so that its other uses are meant to follow it."""
    words = set(re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", variable).lower()))
    others = [word for word in words if not re.fullmatch(_FACT, word)]
    return len(others) < len(words) and all(re.fullmatch(_FORM, word) for word in others)


def _suspects(fixes: list[Fix], changed: Resource) -> list[Fix]:
    """Return the fixes most likely to have changed this object."""

    def edits_it(one: Fix) -> bool:
        edited = [one.resource.item, *(carrier for edit in one.edits for carrier, _ in edit.place.carriers)]
        return any((other.kind, other.name) == (changed.item.kind, changed.item.name) for other in edited)

    unit = changed.unit
    holders = (variable.holder.file for variable in unit.variables.defined.values()) if unit and unit.variables else ()
    files = {changed.file, *holders, *(unit.files if unit else ())}
    sharing = [one for one in fixes if any(edit.place.file in files for edit in one.edits)]
    return list(filter(edits_it, sharing)) or sharing or fixes


def value_at(resource: Resource, path: KeyPath, as_written: bool = False) -> object:
    with suppress(KrmError):
        return ((as_written and resource.template) or resource.item).get(path)
    return None


def _same(first: object, second: object) -> bool:
    """Return whether two values are equal but for a generated name's hash, or the spelling of an embedded document."""
    if _HASH.sub("", repr(first)) == _HASH.sub("", repr(second)) or (
        first == second and isinstance(first, dict | list)
    ):
        return True
    if isinstance(first, str) and isinstance(second, str) and "\n" in first:
        with suppress(KrmError):
            return bool(Document.parse(first).get() == Document.parse(second).get())
    return False
