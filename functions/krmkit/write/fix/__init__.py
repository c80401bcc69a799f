"""`krmkit check --fix`: writes each correction where its value comes from, once a build of a copy confirms it."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from krm_sdk import Document, KrmError, KubeObject, Severity
from krmkit.kube.key_path import KeyPath
from krmkit.kube.kustomization import NAME_HASH
from krmkit.load.checkout import Checkout
from krmkit.load.repository import Followed
from krmkit.load.source_fields import TEXT, ParsedFiles
from krmkit.load.trace import trace
from krmkit.model.finding import Finding
from krmkit.model.resource import Resource
from krmkit.rules.runner import Outcome
from krmkit.sops import CIPHERTEXT
from krmkit.wording import listing

from ..writer import Replacement, replace_files
from .corrections import Correction, Edit, changes_between, unset_variable, ways_to_write
from .unverified import UnverifiedUsers

# A cluster, a unit or file, and an object's kind, namespace and name.
_AppliedKey = tuple[str, ...]
# Follows a copy of the repository, and runs the rules on its stated facts.
LoadAndCheck = Callable[[Checkout], tuple[Followed, Outcome]]

_RULE = "networks/addon-mismatch"
_ROUNDS = 8
_DEFAULT = "this value rests on a default of the cluster's tool; state the ranges in the cluster's definition"
_HASH = re.compile(rf"{NAME_HASH}\b")
_BY_HAND = "correct it by hand"
# A variable of such a name is meant to hold a fact of the cluster, so its other uses are meant to follow it.
_CLUSTER_VARIABLE = re.compile("pod|svc|service|cluster|dns|kube|k8s|cni|api", re.IGNORECASE)
_LARGEST_UNREAD = 2**20


class _Fix(msgspec.Struct, eq=False):
    """All the corrections of one object, which are made together or not at all."""

    cluster: str
    applied: Resource
    changes: list[Correction]
    # For each text that must change, the edits that may do it. The first of each is tried.
    options: list[list[Edit]]
    # Why it cannot be made, and what to do.
    obstacle: str = ""

    @property
    def edits(self) -> list[Edit]:
        return [edits[0] for edits in self.options]

    def give_up(self, obstacle: str) -> None:
        """Go on to the next places where there are any."""
        if any(len(edits) > 1 for edits in self.options) and all(self.options):
            self.options = [edits[1:] or edits for edits in self.options]
        else:
            self.options = [[]]
        self.obstacle = self.obstacle or obstacle


def fix(
    followed: Followed, outcome: Outcome, stated: Outcome, load_and_check: LoadAndCheck
) -> tuple[list[Finding], bool]:
    """Return what was and was not corrected, and whether any file was written.

    `stated` has the corrections that rest on no default, which are the only ones made.
    """
    root = followed.checkout.root
    files, allowed = ParsedFiles(root), _corrections(stated)
    fixes = [_plan(cluster, applied, changes, files) for (cluster, applied), changes in allowed.items()]
    _skip_unverifiable_edits(fixes, followed)
    fixes += [
        _Fix(*key, changes, [[]], _DEFAULT) for key, changes in _corrections(outcome).items() if key not in allowed
    ]
    before = _by_key(followed)
    confirmed: set[_Fix] = set()
    contents: dict[str, Replacement] = {}
    after = before
    for _ in range(_ROUNDS):
        if not (trying := [one for one in fixes if all(one.options)]):
            break
        if (edited := _edit(trying, ParsedFiles(root))) is None:
            continue
        rebuilt, judged = _rebuild(followed, edited, load_and_check)
        faults = dict(_faults(trying, before, _by_key(rebuilt))) or dict(
            _fixes_that_break_other_objects(trying, fixes, before, judged)
        )
        if not faults:
            confirmed, contents, after = set(trying), edited, _by_key(rebuilt)
            break
        for one, obstacle in faults.items():
            one.give_up(obstacle)
    try:
        replace_files(root, list(contents.values()))
    except KrmError as error:
        for one in confirmed:
            one.obstacle = f"{error.results[0].location.file}: {error.results[0].message}"
        confirmed, contents, after = set(), {}, before

    def note(cluster: str, applied: Resource, path: KeyPath, problem: str, severity: Severity) -> Finding:
        at = trace(applied, applied.item.at(*path).location, files)
        return Finding(problem=problem, at=at, severity=severity, rule=_RULE, cluster=cluster)

    notes = []
    for one in (one for one in fixes if one.changes):
        if one in confirmed:
            names = listing(dict.fromkeys(edit.place.file for edit in one.edits))
            notes.append(note(one.cluster, one.applied, one.changes[0].path, f"corrected in {names}", "info"))
        else:
            problem = "--fix changed nothing here: " + (one.obstacle or f"no edit was confirmed by a build; {_BY_HAND}")
            notes.append(note(one.cluster, one.applied, one.changes[0].path, problem, "error"))
    asked = {_key(one.cluster, one.applied) for one in confirmed}
    for key, old in before.items() if contents else ():
        if key not in asked and (changes := _real_changes(old, after[key])):
            notes.append(
                note(key[0], old, changes[0].path, "this changed too, since it takes a corrected value", "info")
            )
    return notes, bool(contents)


def lost_warnings(earlier: Outcome, followed: Followed, outcome: Outcome) -> Iterator[Finding]:
    """Yield the warnings about fields that are as they were. Once an addon is right, its old range is not known."""
    after, files = _by_key(followed), ParsedFiles(followed.checkout.root)
    repeated = {(finding.cluster, str(finding.at)) for finding in outcome.findings}
    for finding in earlier.findings:
        is_lost = finding.severity == "warning" and (finding.cluster, str(finding.at)) not in repeated
        if is_lost and (old := finding.resource) and (new := after.get(_key(finding.cluster, old))):
            path = finding.at.paths[0] if finding.at.paths else ()
            if _get(old, path) == _get(new, path):
                yield replace(finding, at=trace(new, finding.at, files))


def _corrections(outcome: Outcome) -> dict[tuple[str, Resource], list[Correction]]:
    """Return the fields that the findings would change, by cluster and object. Decrypted objects are left out."""
    found: dict[tuple[str, Resource], list[Correction]] = {}
    edits = ((one.cluster, one.resource, one.edit.corrected) for one in outcome.findings if one.edit and one.resource)
    for cluster, applied, corrected in dict.fromkeys(edits):
        if not corrected.sensitive:
            found.setdefault((cluster, applied), []).extend(changes_between(applied.item.get(), corrected.get()))
    return found


def _plan(cluster: str, applied: Resource, changes: list[Correction], files: ParsedFiles) -> _Fix:
    planned = _Fix(
        cluster, applied, changes, [edits for one in changes for edits in ways_to_write(applied, one, files)]
    )
    if name := next(filter(None, (unset_variable(applied, change) for change in changes)), None):
        planned.options, planned.obstacle = [[]], f"the variable {name} is not set; set it in the unit's postBuild"
        return planned
    for edits in planned.options:
        encrypted = [edit.place.file for edit in edits if files.once(_has_ciphertext, edit.place.file)]
        edits[:] = [edit for edit in edits if edit.place.file not in encrypted]
        if encrypted and not edits:
            planned.obstacle = f"{encrypted[0]} is encrypted; correct it with `sops edit`"
        elif edits and edits[0].place.is_anchor(files):
            planned.obstacle = f"other fields of {edits[0].place.file} are aliases of this one; {_BY_HAND}"
            edits.clear()
        elif not edits:
            planned.obstacle = f"the value is not written in any one place; {_BY_HAND}"
    return planned


def _has_ciphertext(file: str, files: ParsedFiles) -> bool:
    return any(CIPHERTEXT in text.to_yaml() for text in files.documents(file, TEXT))


def _skip_unverifiable_edits(fixes: list[_Fix], followed: Followed) -> None:
    """Drop the edits of each file that something unbuilt may use too, and all edits if the checkout is in doubt."""
    users, doubt = UnverifiedUsers(followed), ""
    if broken := followed.repository.broken_definitions:
        doubt = f"{broken[0].at.file} cannot be parsed, and may define this cluster; correct that file first"
    elif followed.checkout.lacks_git:
        doubt = "git is not on PATH, so the files that it ignores are not known; install git"
    for one in fixes:
        for file in sorted({edit.place.file for edits in one.options for edit in edits}):
            if doubt or (user := users.user_of(file)):
                one.options = [[edit for edit in edits if edit.place.file != file] for edits in one.options]
                problem = doubt or f"{user} may use {file} too, and was not built; make it build, or {_BY_HAND}"
                one.obstacle = one.obstacle or problem


def _edit(fixes: list[_Fix], files: ParsedFiles) -> dict[str, Replacement] | None:
    """The new content of each file. None if a fix has had to give way."""
    done: dict[object, tuple[_Fix, Edit]] = {}
    for one in fixes:
        try:
            for edit in one.edits:
                # Two clusters may ask for the same edit of a file that they share.
                other, earlier = done.setdefault(edit.place[:4], (one, edit))
                if earlier is edit:
                    edit.apply(files)
                elif earlier.value != edit.value:
                    obstacles = _shared(one, other.cluster, other.applied), _shared(other, one.cluster, one.applied)
                    one.give_up(obstacles[0])
                    other.give_up(obstacles[1])
                    return None
        except KrmError as error:
            one.give_up(f"{error.results[0].message}; {_BY_HAND}")
            return None
    contents: dict[str, Replacement] = {}
    for file, place in {edit.place.file: edit.place for one in fixes for edit in one.edits}.items():
        try:
            contents[file] = Replacement(file, *files.before_and_after(file, place.document))
        except KrmError as error:
            for one in fixes:
                if any(edit.place.file == file for edit in one.edits):
                    one.give_up(f"{error.results[0].message}; {_BY_HAND}")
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
        return load_and_check(Checkout(scratch, checkout.remotes))


def _by_key(followed: Followed) -> dict[_AppliedKey, Resource]:
    return {
        _key(cluster.name, member): member
        for cluster in (*followed.clusters, *followed.others)
        for member in (*cluster.companions, *cluster.resources)
    }


def _key(cluster: str, applied: Resource) -> _AppliedKey:
    item = applied.item
    return (
        cluster,
        applied.unit.name if applied.unit else applied.file,
        item.kind,
        item.namespace,
        _HASH.sub("", item.name),
    )


def _faults(
    fixes: list[_Fix], before: dict[_AppliedKey, Resource], after: dict[_AppliedKey, Resource]
) -> Iterator[tuple[_Fix, str]]:
    """The fixes after which an object, in any cluster, is not what the steps asked for."""
    asked = {_key(one.cluster, one.applied): one for one in fixes}
    edits = [(one.cluster, edit) for one in fixes for edit in one.edits]
    variables = [(cluster, edit.variable) for cluster, edit in edits if edit.variable]
    asking = {cluster for cluster, _ in edits} - {at for at, name in variables if not _CLUSTER_VARIABLE.search(name)}
    carried: dict[KubeObject, set[KeyPath]] = {}
    for one in fixes:
        for carrier, path in (pair for edit in one.edits for pair in edit.place.carriers):
            carried.setdefault(carrier, set()).add(path)
    for key, old in before.items():
        new, own = after.get(key), asked.get(key)
        if new is not None and own is None and new.item.to_yaml() == old.item.to_yaml():
            continue
        wanted = {change.path: change.new for change in own.changes} if own else {}
        if own and (new is None or not all(_same(_get(new, path), value) for path, value in wanted.items())):
            names = listing(sorted({edit.place.file for edit in own.edits}))
            yield own, f"editing {names} does not give this result; {_BY_HAND}"
        elif new is None or _has_other_changes(old, new, {*wanted, *carried.get(old.item, ())}, key[0] in asking):
            yield from ((one, _shared(one, key[0], old)) for one in _suspects(fixes, old))


def _has_other_changes(old: Resource, new: Resource, expected: set[KeyPath], may_follow: bool) -> bool:
    """A field that takes a corrected variable may follow it, but only in a cluster that asked for a correction."""
    follows = may_follow and old.template and new.template
    return any(
        expected.isdisjoint(change.path[:depth] for depth in range(len(change.path) + 1))
        and not (follows and _get(old, change.path, True) == _get(new, change.path, True))
        for change in _real_changes(old, new)
    )


def _real_changes(old: Resource, new: Resource) -> list[Correction]:
    if old.item.to_yaml() == new.item.to_yaml():
        return []
    return [change for change in changes_between(old.item.get(), new.item.get()) if not _same(change.old, change.new)]


def _fixes_that_break_other_objects(
    trying: list[_Fix], fixes: list[_Fix], before: dict[_AppliedKey, Resource], judged: Outcome
) -> Iterator[tuple[_Fix, str]]:
    """The fixes after which the steps would correct an object that was right, as when two fields share a variable."""
    still_wrong = {_key(one.cluster, one.applied) for one in set(fixes).difference(trying)}
    for key in {_key(*wrong) for wrong in _corrections(judged)} - still_wrong:
        if key in before:
            yield from ((one, _shared(one, key[0], before[key])) for one in _suspects(trying, before[key]))


def _shared(one: _Fix, cluster: str, other: Resource) -> str:
    names = listing(sorted({edit.place.file for edit in one.edits}))
    if one.cluster == cluster:
        return f"{other.item.location} takes a value from {names} too; give each its own, or {_BY_HAND}"
    problem = f"the cluster {cluster} uses {names} too, and does not call for this value"
    return f"{problem}; set it for {one.cluster} alone, with a patch or a variable"


def _suspects(fixes: list[_Fix], changed: Resource) -> list[_Fix]:
    """Those that edit the same object in another build, or else a file of its unit, or else all."""

    def edits_it(one: _Fix) -> bool:
        edited = [one.applied.item, *(carrier for edit in one.edits for carrier, _ in edit.place.carriers)]
        return any((other.kind, other.name) == (changed.item.kind, changed.item.name) for other in edited)

    unit = changed.unit
    holders = (variable.holder.file for variable in unit.variables.defined.values()) if unit and unit.variables else ()
    files = {changed.file, *holders, *(unit.files if unit else ())}
    sharing = [one for one in fixes if any(edit.place.file in files for edit in one.edits)]
    return list(filter(edits_it, sharing)) or sharing or fixes


def _get(applied: Resource, path: KeyPath, as_written: bool = False) -> object:
    with suppress(KrmError):
        return ((as_written and applied.template) or applied.item).get(path)
    return None


def _same(first: object, second: object) -> bool:
    """Equal but for a generated name's hash, or for how a document in a string is spelt."""
    if _HASH.sub("", repr(first)) == _HASH.sub("", repr(second)) or (
        first == second and isinstance(first, dict | list)
    ):
        return True
    if isinstance(first, str) and isinstance(second, str) and "\n" in first:
        with suppress(KrmError):
            return bool(Document.parse(first).get() == Document.parse(second).get())
    return False
