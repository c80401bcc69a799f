"""Tells a build's own faults from the failures of what it left out, and builds the rest despite either."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from krm_sdk import Document, KrmError, KubeObject, Results, View, dump_objects, parse_documents, parse_objects
from krmkit.files import kustomization_in, read_bytes
from krmkit.kube.kustomization import entries_of, member
from krmkit.model.gap import GapError

from ..builds import Build
from ..tool_errors import kustomize_error
from ..workspace import Workspace
from .failures import GO_ID, ID, folders_named, place_of_failure
from .staging import Stager

_MOST_RUNS = 40
_MOST_FAULTS = 5
# The failures that nothing which was left out can mend.
_OWN_FAULT = re.compile(r"invalid Kustomization|Failed to read kustomization|already registered id|missing metadata")
# Takes the kind and name of an absent object, and a staged kustomization with its folder.
# Returns whether it has changed that kustomization to do without the object.
Remedy = Callable[[tuple[str, str], Document, str, Workspace], bool]


class KustomizeFailed(Exception):
    """kustomize has exited with these errors, which may quote values."""


@contextmanager
def raising_faults_too(build: Build) -> Iterator[None]:
    """Put the faults that a build went on after before the error that stops it, or in place of a gap."""
    try:
        yield
    except KrmError as error:
        if not build.faults:
            raise
        raise KrmError.from_results(build.faults + ([] if isinstance(error, GapError) else error.results)) from None


def despite_faults(run: Callable[[], list[KubeObject]], work: Workspace, stager: Stager, top: str) -> list[KubeObject]:
    """Run kustomize. Where the options allow, take the cause of each failure off the stage, and run it again."""
    emptied: set[str] = set()
    for _ in range(_MOST_RUNS):
        try:
            return run()
        except KustomizeFailed as failed:
            errors = str(failed)
        named = (
            folder for path in folders_named(errors) for folder in stager.staged if work.stage.unmirror(path) == folder
        )
        folder = [top, *named][-1]
        error = _malformed(work.build, emptied) or _error_in(folder, errors, work, stager)
        if not work.options.goes_on or len(emptied) >= _MOST_FAULTS:
            break
        if isinstance(error, GapError):
            if not _do_without_object(errors, folder, work, stager):
                break
            if folder != top:
                work.stage.write(kustomization_in(folder) or "", stager.staged[folder].to_portable_yaml().encode())
            continue
        files = {result.location.file for result in error.results}
        if not emptied.isdisjoint(files) or any(work.build.files.get(file) != "resource" for file in files):
            break
        work.build.faults += error.results
        stager.incomplete.update(stager.staged)
        for file in files:
            work.stage.write(os.path.abspath(file), b"")
        emptied |= files
    raise error


def _malformed(build: Build, emptied: set[str]) -> KrmError | None:
    """Return the resources that are not YAML at their lines, in words that quote nothing."""
    problems = Results()
    for file, role in build.files.items():
        if role == "resource" and file not in emptied:
            with problems.collecting():
                parse_objects(read_bytes(file), source=file)
    return KrmError.from_results(problems) if problems else None


def _error_in(folder: str, errors: str, work: Workspace, stager: Stager) -> KrmError:
    """Return the failure of a folder's kustomization: as a gap, if what was left out may be its cause."""
    build, said = work.build, kustomize_error(errors, work, has_charts=bool(stager.charts))
    # A component works on the objects of the kustomization that lists it.
    is_component = member(stager.staged[folder], "kind").get() == "Component"
    may_lack_objects = folder in stager.incomplete or (is_component and bool(stager.incomplete))
    wants_object = any(re.search(symptom, errors, re.DOTALL) for symptom in _ABSENT_OBJECT)
    if may_lack_objects and (wants_object or (stager.lacks_changes and not _OWN_FAULT.search(errors))):
        at = build.left_out[0].at if build.left_out else None
        return GapError(f"it does not build without this, which is left out: {said}", at)
    if build.lacks_values and not _OWN_FAULT.search(errors):
        return GapError(f"it does not build without the values that are encrypted: {said}")
    return KrmError(f"kustomize build failed: {said}", place_of_failure(errors, build, stager.added_patches))


def _do_without_object(errors: str, folder: str, work: Workspace, stager: Stager) -> bool:
    for symptom, remedy in _ABSENT_OBJECT.items():
        if remedy and (found := re.search(symptom, errors, re.DOTALL)):
            return remedy((found.groupdict().get("kind", ""), found["name"]), stager.staged[folder], folder, work)
    return False


def _drop_patches(absent: tuple[str, str], kustomization: Document, folder: str, work: Workspace) -> bool:
    """Take the object's documents out of the patches that have no target."""
    has_changed = False
    for entry in reversed([*entries_of(kustomization, "patchesStrategicMerge"), *entries_of(kustomization, "patches")]):
        if entry.is_map() and member(entry, "target").get():
            continue
        file = member(entry, "path") if entry.is_map() else entry
        path = file.get_text() and work.stage.mirror(os.path.normpath(os.path.join(folder, file.get_text() or "")))
        documents = parse_documents(read_bytes(path) if path else member(entry, "patch").get_text() or "")
        kept = [one for one in documents if one.get() and _kind_and_name(one) != absent]
        if not any(_kind_and_name(one) == absent for one in documents):
            continue
        has_changed = True
        if not kept:
            kustomization.remove(*entry.field_path)
        elif path:
            work.stage.write(os.path.join(folder, name := work.stage.new_name()), dump_objects(kept).encode())
            file.set(value=name)
        else:
            member(entry, "patch").set(value=dump_objects(kept))
    return has_changed


def _kind_and_name(patch: View) -> tuple[str | None, str | None]:
    return (patch.get_text("kind"), patch.get_text("metadata", "name")) if patch.is_map() else (None, None)


def _generate_alone(absent: tuple[str, str], kustomization: Document, _: str, __: Workspace) -> bool:
    """Have a generator that would merge into the object make one, of its own keys."""
    generators = entries_of(kustomization, f"{absent[0]}Generator")
    merging = [one for one in generators if member(one, "name").get() == absent[1] and member(one, "behavior").get()]
    for generator in merging:
        generator.remove(member(generator, "behavior").field_path[-1])
        member(member(generator, "options"), "disableNameSuffixHash").set(value=True)
    return bool(merging)


def _drop_replicas(absent: tuple[str, str], kustomization: Document, _: str, __: Workspace) -> bool:
    entries = [one for one in entries_of(kustomization, "replicas") if member(one, "name").get() == absent[1]]
    return bool(entries) and kustomization.remove(*entries[0].field_path)


# How kustomize says that it wants an object. Without a replacement's source, other objects would have wrong values.
_ABSENT_OBJECT: dict[str, Remedy | None] = {
    rf"no matches for Id {ID}": _drop_patches,
    rf"id resid\.ResId{GO_ID}.*does not exist": _generate_alone,
    r"resource with name (?P<name>\S+) does not match": _drop_replicas,
    r"nothing selected by|cannot be mapped to a field in the set of known resources": None,
}
