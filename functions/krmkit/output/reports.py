"""The report of `krmkit check`, in each of its formats."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

from krm_sdk import Location, Result
from krmkit import __version__


class Finding(NamedTuple):
    result: Result
    # Empty for one about the repository as a whole.
    cluster: str = ""


class Report(NamedTuple):
    findings: list[Finding]
    units: int = 0
    objects: int = 0
    encrypted_files: int = 0
    addons: tuple[str, ...] = ()
    # Each a thing, and why it was not checked.
    not_covered: tuple[tuple[str, str], ...] = ()


def as_text(report: Report) -> str:
    lines = [f"{clusters}{result}" for result, clusters in _merged(report)]
    lines += [f"not covered: {_one_line(f'{what}: {why}')}" for what, why in report.not_covered]
    return "".join(f"{line}\n" for line in [*lines, _summary(report)])


def as_json(report: Report) -> str:
    results = []
    for result, cluster in report.findings:
        at = result.location
        fields = {"severity": result.severity, "message": _message(result), "file": at.file, "line": at.line}
        results.append({key: value for key, value in (fields | {"cluster": cluster}).items() if value})
    return _json({"results": results, **_coverage(report)})


def as_github(report: Report) -> str:
    """Workflow commands, which GitHub shows beside the lines of a pull request."""

    def escaped(text: str, special: str = "") -> str:
        return "".join(f"%{ord(char):02X}" if char in "%\r\n" + special else char for char in text)

    lines = []
    for result, clusters in _merged(report):
        fields = {"file": result.location.file, "line": result.location.line, "title": "krmkit"}
        properties = ",".join(f"{key}={escaped(str(value), ':,')}" for key, value in fields.items() if value)
        command = "notice" if result.severity == "info" else result.severity
        lines.append(f"::{command} {properties}::{escaped(clusters + _message(result))}")
    # GitHub shows only ten notices, so these go to the log.
    lines += [f"not covered: {_one_line(f'{what}: {why}')}" for what, why in report.not_covered]
    return "".join(f"{line}\n" for line in [*lines, f"::notice title=krmkit::{escaped(_summary(report))}"])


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
    merged: dict[str, tuple[Result, list[str]]] = {}
    for result, cluster in report.findings:
        merged.setdefault(str(result), (result, []))[1].extend(filter(None, [cluster]))
    return ((result, _one_line(", ".join(names)) + ": " if names else "") for result, names in merged.values())


def _message(result: Result) -> str:
    return ": ".join(filter(None, [str(result.location), result.message]))


def _coverage(report: Report) -> dict[str, object]:
    covered = {"units": report.units, "objects": report.objects, "encryptedFiles": report.encrypted_files}
    return {
        "covered": covered | {"addons": report.addons},
        "notCovered": [{"what": what, "why": why} for what, why in report.not_covered],
    }


def _summary(report: Report) -> str:
    def counted(number: int, thing: str) -> str:
        return f"{number} {thing}{'s' * (number != 1)}"

    severities = [result.severity for result, _ in _merged(report)]
    covered = [counted(report.units, "unit"), counted(report.objects, "object")]
    covered += [counted(report.encrypted_files, "encrypted file"), f"addons: {', '.join(report.addons) or 'none'}"]
    found = [counted(severities.count(severity), severity) for severity in ("error", "warning")]
    return f"{', '.join(found)}, {len(report.not_covered)} not covered. Covered {', '.join(covered)}."


def _one_line(text: str) -> str:
    """Names come from users' files, and must not forge a line."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _json(value: Any) -> str:
    return json.dumps(value, indent=2) + "\n"
