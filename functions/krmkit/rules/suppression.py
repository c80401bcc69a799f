"""Decides whether a user has accepted a finding: by a flag, a config, a comment or a `skip` annotation."""

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from krm_sdk import KrmError, KubeObject, Location, parse_objects
from krmkit.files import read_bytes
from krmkit.model.excuse import SKIP_ANNOTATIONS, SKIP_REASON, Excuse, is_skipped
from krmkit.model.finding import Finding
from krmkit.model.gap import Gap
from krmkit.root import Root


class Suppression:
    def __init__(self, excuses: Sequence[Excuse], root: Root | None) -> None:
        self._root = root
        self._by_name: dict[str, list[Excuse]] = {}
        for excuse in excuses:
            self._by_name.setdefault(excuse.name, []).append(excuse)
        # Each file's objects, with their first lines.
        self._objects: dict[str, list[tuple[int, KubeObject]]] = {}

    def excuse_for(self, finding: Finding, *, reads_annotations: bool) -> tuple[Excuse | None, list[Finding]]:
        """Return what excuses a finding, if anything does, and the faults of the annotations that were read for it."""
        for name in (*finding.names, ""):
            for excuse in self._by_name.get(name, ()):
                if covers(excuse, finding.rule, finding.at):
                    return excuse, []
        objects = self._subjects(finding) if reads_annotations and finding.topic in SKIP_ANNOTATIONS else []
        try:
            is_excused = objects and all(is_skipped(item, finding.topic) for item in objects)
        except KrmError as error:
            fault = replace(Finding.of(error.results[0]), rule=finding.rule, cluster=finding.cluster)
            return None, [] if fault.problem == finding.problem else [fault]
        return Excuse(rule=finding.topic, reason=SKIP_REASON, at=finding.at) if is_excused else None, []

    def covers_gap(self, gap: Gap) -> bool:
        """Return whether the user has taken a gap's place out of its rule's reach."""
        return any(covers(excuse, gap.rule, gap.at) for excuse in self._by_name.get("", ()))

    def _subjects(self, finding: Finding) -> list[KubeObject]:
        """Return the object that a finding is about, or all the objects of the file that it is about."""
        at = finding.at
        if finding.resource:
            return [finding.resource.item]
        if at.file not in self._objects:
            self._objects[at.file] = []
            with suppress(KrmError):
                data = self._root.read(at.file) if self._root else read_bytes(at.file)
                self._objects[at.file] = [(one.location.line or 1, one) for one in parse_objects(data, source=at.file)]
        objects = self._objects[at.file]
        if at.kind or at.field:
            end = bisect_right(objects, at.line or 1, key=lambda one: one[0])
            objects = objects[max(end - 1, 0) : end]
        return [item for _, item in objects]


def covers(excuse: Excuse, rule: str, at: Location) -> bool:
    """Return whether an excuse is for this rule at this place."""
    if excuse.rule not in (rule, rule.partition("/")[0]):
        return False
    if excuse.line is not None:
        return (excuse.at.file, excuse.line) == (at.file, at.line)
    if not excuse.paths:
        return True
    from krmkit.globs import is_selected

    return is_selected(at.file, excuse.paths)
