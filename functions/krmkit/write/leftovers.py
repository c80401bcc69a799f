"""Refuses generated objects that no step keeps current: a binding among them would go on granting what was revoked."""

import os
from collections.abc import Iterator, Set
from contextlib import suppress

from krm_sdk import KrmError, KubeObject, parse_objects
from krmkit.files import read_bytes
from krmkit.kube.marks import GENERATED_BY, generator_of
from krmkit.load.plain_folder import SUFFIXES
from krmkit.record import RECORD, read_record
from krmkit.steps.engine.outcome import Outcome
from krmkit.steps.inputs import Inputs

from .folder import Folder


def refuse_leftovers(folder: Folder, written: Set[str], outcome: Outcome, inputs: Inputs) -> None:
    """Report the generated objects in the files of the folder that this render neither writes nor removes."""
    printed = set(outcome.printed) if inputs.files_in_output else set()
    for path in inputs.files_in_output:
        name = os.path.relpath(path, folder.path)
        for original in inputs.files[path] if name[0] != "." else ():
            item = outcome.working_copies.get(original)
            if not item or not (mark := generator_of(item)) or item.is_local_config:
                continue
            if item not in printed and name not in written:
                problem = "its step no longer generates this object, but the file is yours"
                outcome.results.error(f"{problem}; delete the object there", original)
            elif item in printed and _is_binding(item) and name not in folder.owned and _has_no_step(mark, inputs):
                outcome.results.error(f"{_step_is_missing(mark)}; delete it, or restore the step", original)
    for name in _unlisted(folder):
        path = os.path.join(folder.path, name)
        if name not in written and path not in inputs.files and path not in inputs.read_by_others:
            for item in _generated_in(path):
                problem = f"{generator_of(item)} generated this, but {RECORD} does not list its file, so it would stay"
                outcome.results.error(f"{problem} for good; delete the file, and commit {RECORD} from now on", item)


def refuse_bindings_of_renamed_steps(outcome: Outcome, inputs: Inputs) -> None:
    """Report stored bindings whose step is gone, while another step of its kind runs."""
    printed = set(outcome.printed)
    current = {name for item in printed if generator_of(item) in inputs.marks for name in _subjects(item)}
    for original, path in inputs.stepless.items():
        if outcome.working_copies.get(original) in printed and _is_binding(original):
            # Otherwise the input may be the fresh output of another render, with other administrators.
            is_certain = path in inputs.files_in_output or not current.isdisjoint(_subjects(original))
            advice = "if the step was renamed, delete this binding; or else run that step in this render too"
            report = outcome.results.error if is_certain else outcome.results.warning
            report(f"{_step_is_missing(generator_of(original))}; {advice}", original)


def _has_no_step(mark: str, inputs: Inputs) -> bool:
    """Return whether no step has the mark's kind. If one has, `refuse_bindings_of_renamed_steps` reports it."""
    return all(step.function.kind != mark.partition("/")[0] for step in inputs.steps)


def _step_is_missing(mark: str | None) -> str:
    return f"{mark} generated this binding and is not among the steps, so nothing would revoke it"


def _is_binding(item: KubeObject) -> bool:
    return item.kind.endswith("RoleBinding") and item.group == "rbac.authorization.k8s.io"


def _subjects(item: KubeObject) -> list[str]:
    return [subject.get_str("name", default="") for subject in item.each("subjects")] if _is_binding(item) else []


def _unlisted(folder: Folder, below: str = "") -> Iterator[str]:
    """Yield the manifest files that no record lists, but for those in hidden folders and other renders' folders."""
    with suppress(OSError):
        for entry in sorted(os.scandir(os.path.join(folder.path, below)), key=lambda entry: entry.name):
            name = below + entry.name
            if not entry.is_dir(follow_symlinks=False):
                if name not in folder.owned and name.lower().endswith(SUFFIXES) and not entry.is_symlink():
                    yield name
            elif entry.name[0] != "." and name not in folder.subfolders and not _is_another_renders(folder, name):
                yield from _unlisted(folder, f"{name}/")


def _is_another_renders(folder: Folder, name: str) -> bool:
    """Return whether a subfolder is another render's output, and not part of a fleet that has lost its record."""
    path = os.path.join(folder.path, name)
    if f"{name}/{RECORD}" in folder.nested_records or not os.path.exists(os.path.join(path, RECORD)):
        return False
    return not folder.subfolders or os.path.exists(os.path.join(folder.path, RECORD)) or bool(read_record(path).inputs)


def _generated_in(path: str) -> list[KubeObject]:
    with suppress(KrmError):
        if GENERATED_BY.encode() in (data := read_bytes(path)):
            return [
                item for item in parse_objects(data, source=path) if generator_of(item) and not item.is_local_config
            ]
    return []
