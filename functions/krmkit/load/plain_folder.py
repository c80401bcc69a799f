"""Lists a PATH that is neither a kustomization nor a chart: as Flux would, with JSON files, and without hidden ones."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

from krm_sdk import KrmError, Location, Results
from krmkit.files import STEPS_FILE, kustomization_in, read_objects
from krmkit.record import read_record
from krmkit.root import Root, is_under

from .folders import CHART_FILE, IgnoreRules, walk
from .ignore_patterns import IGNORE_FILE
from .unfetched import is_unfetched_submodule

Subfolders = Literal["read", "skip", "refuse"]
SUFFIXES = (".yaml", ".yml", ".json")
# Hidden names that get no warning: krmkit's own files, golden output, and the internals of a mounted volume.
_NEVER_SOURCES = (".krmkit", ".expected", "..")


class LeftOutFile:
    """A manifest file that is hidden or ignored."""

    def __init__(self, path: str, top: str) -> None:
        self.path = path
        self.relative = os.path.relpath(path, top)

    @cached_property
    def names(self) -> set[tuple[str, str]]:
        """The kind and name of each object in it. A link is not followed, since it may lead out of the root."""
        with suppress(KrmError):
            return set() if os.path.islink(self.path) else {(item.kind, item.name) for item in read_objects(self.path)}
        return set()


class Listing(NamedTuple):
    # The manifest files, and the subfolders that have a kustomization.
    entries: list[str]
    left_out: list[LeftOutFile]
    # The submodules that would be read if they were fetched.
    unfetched: list[str]


def list_folder(top: str, output: str | None, results: Results, subfolders: Subfolders = "read") -> Listing:
    """List what a render reads of the folder, and what it leaves out. `output` is the output folder's real path."""
    rules = _rules_for(top, output)
    # What an earlier render wrote further down or in place, which may be one cluster's secrets.
    rendered = _recorded(top) if os.path.realpath(top) == output else set()
    unfetched = [top] if is_unfetched_submodule(top) else []

    def is_hidden(path: str) -> bool:
        return f"{os.sep}." in os.sep + path[len(top) :]

    def is_skipped(path: str) -> bool:
        if path in rendered or os.path.basename(path).startswith(_NEVER_SOURCES):
            return True
        if os.path.isdir(path):
            rendered.update(_recorded(path))
            if subfolders == "skip" or os.path.realpath(path) == output:
                return True
            if is_unfetched_submodule(path) and not (is_hidden(path) or rules.ignores(os.path.join(path, "any.yaml"))):
                unfetched.append(path)
        return False

    entries, found = [], walk(top, rules.ignores, is_skipped)
    for path in found:
        is_folder = os.path.isdir(path)
        at = Location(file=path)
        if not os.path.exists(path) and not (is_hidden(path) or rules.ignores(path)):
            results.error(f"this link's target is missing; restore the target, or list the link in {IGNORE_FILE}", at)
            continue
        if not is_folder and (not path.lower().endswith(SUFFIXES) or rules.is_excluded_by_pattern(path)):
            continue
        if is_hidden(path):
            if is_folder or (not rules.ignores(path) and _holds_objects(path)):
                problem = "Flux would apply this, but render reads nothing hidden"
                results.warning(f"{problem}; rename it, or list it in {IGNORE_FILE}", at)
        elif not is_folder and rules.ignores(path):
            if _holds_objects(path):
                results.warning(f"left out, as Flux leaves out this name; rename it, or list it in {IGNORE_FILE}", at)
        elif is_folder and os.path.islink(path):
            results.error("a link to a folder is not followed; give it as a PATH", at)
        elif is_folder and _is_component(path):
            results.error(f"a Component cannot be built alone; move it out, or list it in {IGNORE_FILE}", at)
        elif os.path.basename(path) == CHART_FILE and not _holds_objects(path):
            problem = "this folder is a Helm chart; give it as a PATH, with --enable-helm"
            raise KrmError(f"{problem}, and list it in {IGNORE_FILE}", Location(file=os.path.dirname(path)))
        else:
            entries.append(path)
    if subfolders == "refuse":
        _refuse_subfolders(top, entries, results)
    unread = sorted(set(found).difference(entries))
    return Listing(entries, [LeftOutFile(path, top) for path in unread if path.lower().endswith(SUFFIXES)], unfetched)


def _refuse_subfolders(top: str, entries: list[str], results: Results) -> None:
    firsts = (os.path.join(top, os.path.relpath(path, top).split(os.sep)[0]) for path in entries)
    for folder in filter(os.path.isdir, dict.fromkeys(firsts)):
        problem = "this subfolder holds manifests, and nothing says whether they are to be deployed"
        advice = 'under Argo CD, set RECURSE to "true" or "false" in the Application\'s plugin.env'
        results.error(f"{problem}; {advice}, and elsewhere pass --subfolders read or skip", Location(file=folder))


def _rules_for(top: str, output: str | None) -> IgnoreRules:
    """Return the repository's ignore rules, without those that hide this whole folder of sources from Flux."""
    with suppress(KrmError):
        rules = IgnoreRules(Root(top))
        if all(map(rules.ignores, _manifest_files(top, output))):
            excluded = filter(rules.is_excluded_by_pattern, _manifest_files(top, output))
            rules.reveal(top, [file for file in excluded if not file.endswith(STEPS_FILE)])
        return rules
    return IgnoreRules(Root(top, exactly=True))


def _manifest_files(top: str, output: str | None) -> Iterator[str]:
    for folder, _, names in os.walk(top):
        if folder == top or not (output and is_under(os.path.realpath(folder), output)):
            yield from (os.path.join(folder, name) for name in names if name.lower().endswith(SUFFIXES))


def _recorded(folder: str) -> set[str]:
    return {os.path.join(folder, name) for name in read_record(folder).files}


def _holds_objects(file: str) -> bool:
    with suppress(KrmError):
        return any(item.kind and item.api_version and item.name for item in read_objects(file))
    return False


def _is_component(folder: str) -> bool:
    with suppress(KrmError):
        return any(item.kind == "Component" for item in read_objects(kustomization_in(folder) or ""))
    return False
