"""What the formats of `krmkit check` share: the report, its findings merged by cause and place, and its counts."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import msgspec

from krm_sdk import Location
from krmkit.model.cluster import Repository
from krmkit.model.finding import Finding
from krmkit.rules.registry import TOPICS
from krmkit.rules.runner import Outcome
from krmkit.wording import counted, listing

_GRAVITY = ("error", "warning", "info")


class Entry(msgspec.Struct):
    """The findings that have one cause at one line, in whichever clusters and objects."""

    findings: list[Finding]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def at(self) -> Location:
        return self.first.at

    @property
    def clusters(self) -> list[str]:
        return list(dict.fromkeys(one.cluster for one in self.findings if one.cluster))

    @property
    def subjects(self) -> str:
        """The first object or unit, with the number of the others."""
        return listing(dict.fromkeys(one.subject for one in self.findings if one.subject), 1)

    @property
    def message(self) -> str:
        return ": ".join(filter(None, [listing(self.clusters, 10), self.subjects, self.first.message]))


def merged(findings: Iterable[Finding]) -> list[Entry]:
    """Return the entries: the gravest first, and then by topic and rule."""
    entries: dict[object, Entry] = {}
    for found in findings:
        key = found.severity, found.rule, found.message, found.at.file, found.at.line
        entries.setdefault(key, Entry([])).findings.append(found)
    return sorted(
        entries.values(),
        key=lambda one: (_GRAVITY.index(one.first.severity or "error"), TOPICS.index(one.first.topic), one.first.rule),
    )


class Report(msgspec.Struct, dict=True):
    outcome: Outcome
    # None if the check could not start.
    repository: Repository | None = None
    # The revision of --since, and the findings that it had too.
    since: str | None = None
    old: Sequence[Finding] = ()
    # The path of the repository's root from that of the git work tree.
    prefix: str = ""

    @cached_property
    def entries(self) -> list[Entry]:
        return merged(self.outcome.findings)

    @cached_property
    def covered(self) -> dict[str, Any]:
        repository = self.repository
        built = [unit for unit in repository.units if unit.is_built] if repository else []
        clusters = repository.clusters if repository else ()
        return {
            "units": len(built),
            "objects": sum(len(unit.resources) for unit in built),
            "encryptedFiles": len(repository.checked.get("secrets", ())) if repository else 0,
            "addons": sorted({name for one in clusters for name in one.checked.get("networks", ())}),
            "clusters": [
                {
                    "name": one.name,
                    "units": sum(unit.is_built for unit in one.units),
                    "checked": [topic for topic in TOPICS if topic in one.checked],
                }
                for one in clusters
            ],
            "kindsWithoutSchema": sorted({kind for one in clusters for kind in one.checked.get("no-schema", ())}),
        }

    @property
    def counts(self) -> dict[str, int]:
        """The numbers of entries that the report leaves out."""
        excused = merged(found for found, _ in self.outcome.excused)
        return {"excused": len(excused)} | ({"old": len(merged(self.old))} if self.since else {})

    @property
    def summary(self) -> str:
        severities, counts, covered = [one.first.severity for one in self.entries], self.counts, self.covered
        found = [counted(severities.count(severity), severity) for severity in ("error", "warning")]
        found += [f"{counts['excused']} excused"] * bool(counts["excused"])
        found += [f"{counts['old']} already in {self.since}"] if self.since else []
        found += [f"{len({(gap.subject, gap.why) for gap in self.outcome.gaps})} not covered"]
        things = [counted(covered["units"], "unit"), counted(covered["objects"], "object")]
        things += [counted(covered["encryptedFiles"], "encrypted file")]
        things += [f"addons: {', '.join(covered['addons']) or 'none'}"]
        kinds = covered["kindsWithoutSchema"]
        lacking = f" No schema for {counted(len(kinds), 'kind')}: {listing(kinds, 3)}." if kinds else ""
        return f"{', '.join(found)}. Covered {', '.join(things)}.{lacking}"
