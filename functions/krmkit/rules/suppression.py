"""Decides whether a user has accepted a finding: by an excuse in a config, or by a `skip` annotation."""

import os
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from krm_sdk import KrmError, KubeObject, parse_objects
from krmkit.files import read_bytes
from krmkit.model.excuse import SKIP_ANNOTATIONS, Excuse, is_skipped
from krmkit.model.finding import Finding
from krmkit.root import Root


class Suppression:
    def __init__(self, excuses: Sequence[Excuse], root: Root | None) -> None:
        self._root = root
        self._by_name: dict[str, list[Excuse]] = {}
        for excuse in excuses:
            self._by_name.setdefault(excuse.name, []).append(excuse)
        self._objects: dict[str, list[KubeObject]] = {}

    def excuse_for(self, finding: Finding, *, reads_annotations: bool) -> tuple[Excuse | None, list[Finding]]:
        """Return what excuses a finding, if anything does, and the faults of the annotations that were read for it."""
        for name in (*finding.names, ""):
            for excuse in self._by_name.get(name, ()):
                if _covers(excuse, finding.rule, finding.at.file):
                    return excuse, []
        objects = self._subjects(finding) if reads_annotations and finding.topic in SKIP_ANNOTATIONS else []
        try:
            is_excused = objects and all(is_skipped(item, finding.topic) for item in objects)
        except KrmError as error:
            fault = replace(Finding.of(error.results[0]), rule=finding.rule, cluster=finding.cluster)
            return None, [] if fault.problem == finding.problem else [fault]
        return Excuse(rule=finding.topic, reason="the skip annotation", at=finding.at) if is_excused else None, []

    def covers_file(self, rule: str, file: str) -> bool:
        """Return whether the user has taken a whole file out of a rule's reach."""
        return any(excuse.paths and _covers(excuse, rule, file) for excuse in self._by_name.get("", ()))

    def _subjects(self, finding: Finding) -> list[KubeObject]:
        """Return the object that a finding is about, or all the objects of the file that it is about."""
        at = finding.at
        if finding.resource:
            return [finding.resource.item]
        if at.file not in self._objects:
            self._objects[at.file] = []
            with suppress(KrmError):
                data = self._root.read(at.file) if self._root else read_bytes(at.file)
                self._objects[at.file] = parse_objects(data, source=at.file)
        objects = self._objects[at.file]
        if at.kind or at.field:
            return [item for item in objects if (item.location.line or 1) <= (at.line or 1)][-1:]
        return objects


def _covers(excuse: Excuse, rule: str, file: str) -> bool:
    if excuse.rule not in (rule, rule.partition("/")[0]):
        return False
    if not excuse.paths:
        return True
    from krmkit.globs import matches_across_folders

    path = os.path.abspath(file)
    globs = (os.path.abspath(glob) + below for glob in excuse.paths for below in ("", "/*"))
    return bool(file) and any(matches_across_folders(glob, path) for glob in globs)
