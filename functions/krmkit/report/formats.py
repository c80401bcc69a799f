"""The report of `krmkit check`, in each of its formats."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

from krm_sdk import Location, Result
from krmkit import __version__
from krmkit.model.cluster import Repository
from krmkit.quoting import escaped, escaped_result
from krmkit.rules.runner import Outcome


class Report(NamedTuple):
    outcome: Outcome
    # None if the check could not start.
    repository: Repository | None = None

    @property
    def covered(self) -> dict[str, Any]:
        repository = self.repository
        built = [unit for unit in repository.units if unit.is_built] if repository else []
        addons = {name for one in repository.clusters for name in one.checked.get("networks", ())} if repository else ()
        return {
            "units": len(built),
            "objects": sum(len(unit.resources) for unit in built),
            "encryptedFiles": len(repository.checked.get("secrets", ())) if repository else 0,
            "addons": sorted(addons),
        }


def as_text(report: Report) -> str:
    lines = [f"{clusters}{escaped_result(result)}" for result, clusters in _merged(report)]
    lines += _gaps(report)
    return "".join(f"{line}\n" for line in [*lines, _summary(report)])


def as_json(report: Report) -> str:
    results = []
    for finding in report.outcome.findings:
        at = finding.at
        fields = {
            "severity": finding.severity,
            "message": _message(finding.to_result()),
            "file": at.file,
            "line": at.line,
        }
        results.append(_present(fields | {"cluster": finding.cluster, "rule": finding.rule}))
    return _json({"results": list({str(one): one for one in results}.values()), **_coverage(report)})


def as_github(report: Report) -> str:
    """Workflow commands, which GitHub shows beside the lines of a pull request."""

    def encoded(text: str, special: str = "") -> str:
        return "".join(f"%{ord(char):02X}" if char in "%" + special else char for char in escaped(text))

    lines = []
    for result, clusters in _merged(report):
        fields = {"file": result.location.file, "line": result.location.line, "title": "krmkit"}
        properties = ",".join(f"{key}={encoded(str(value), ':,')}" for key, value in fields.items() if value)
        command = "notice" if result.severity == "info" else result.severity
        lines.append(f"::{command} {properties}::{encoded(clusters + _message(result))}")
    # GitHub shows only ten notices, so these go to the log.
    lines += _gaps(report)
    return "".join(f"{line}\n" for line in [*lines, f"::notice title=krmkit::{encoded(_summary(report))}"])


def as_sarif(report: Report) -> str:
    def locations(at: Location) -> list[object]:
        # Code scanning refuses a result with no place.
        file = {"uri": quote(at.file or ".", errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}
        return [{"physicalLocation": {"artifactLocation": file, "region": {"startLine": at.line or 1}}}]

    results = [
        {
            "ruleId": "krmkit",
            "level": "note" if result.severity == "info" else result.severity,
            "message": {"text": clusters + _message(result)},
            "locations": locations(result.location),
        }
        for result, clusters in _merged(report)
    ]
    rule = {"id": "krmkit", "shortDescription": {"text": "Cluster networks and encryption are right"}}
    driver = {"name": "krmkit", "version": __version__, "rules": [rule]}
    run = {"tool": {"driver": driver}, "results": results, "properties": _coverage(report)}
    return _json({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


FORMATS: dict[str, Callable[[Report], str]] = {"text": as_text, "json": as_json, "github": as_github, "sarif": as_sarif}


def _merged(report: Report) -> Iterator[tuple[Result, str]]:
    """Each finding once, with a prefix that names its clusters."""
    merged: dict[str, tuple[Result, dict[str, None]]] = {}
    for finding in report.outcome.findings:
        result = finding.to_result()
        merged.setdefault(str(result), (result, {}))[1].update(dict.fromkeys(filter(None, [finding.cluster])))
    return ((result, ", ".join(map(escaped, names)) + ": " if names else "") for result, names in merged.values())


def _message(result: Result) -> str:
    return ": ".join(filter(None, [str(result.location), result.message]))


def _coverage(report: Report) -> dict[str, object]:
    gaps = [
        _present(
            {"what": gap.subject, "why": gap.why, "cluster": gap.cluster, "file": gap.at.file, "line": gap.at.line}
        )
        for gap in report.outcome.gaps
    ]
    return {"covered": report.covered, "notCovered": gaps}


def _present(fields: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in fields.items() if value}


def _summary(report: Report) -> str:
    def counted(number: int, thing: str) -> str:
        return f"{number} {thing}{'s' * (number != 1)}"

    severities = [result.severity for result, _ in _merged(report)]
    counts = report.covered
    covered = [counted(counts["units"], "unit"), counted(counts["objects"], "object")]
    covered += [counted(counts["encryptedFiles"], "encrypted file"), f"addons: {', '.join(counts['addons']) or 'none'}"]
    found = [counted(severities.count(severity), severity) for severity in ("error", "warning")]
    return f"{', '.join(found)}, {len(_gaps(report))} not covered. Covered {', '.join(covered)}."


def _gaps(report: Report) -> list[str]:
    """Return a line for each gap, which names its clusters if there are several."""
    merged: dict[str, list[str]] = {}
    is_fleet = report.repository is not None and len(report.repository.clusters) > 1
    for gap in report.outcome.gaps:
        merged.setdefault(f"{gap.subject}: {gap.why}", []).extend([gap.cluster] if gap.cluster and is_fleet else [])
    return [escaped(f"not covered{' in ' * bool(names)}{', '.join(names)}: {text}") for text, names in merged.items()]


def _json(value: Any) -> str:
    return json.dumps(_escaped_values(value), indent=2) + "\n"


def _escaped_values(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _escaped_values(below) for key, below in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_escaped_values, value))
    return escaped(value) if isinstance(value, str) else value
