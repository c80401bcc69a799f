"""The report of `krmkit check` for programs: JSON, GitHub's annotations, and SARIF."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Callable
from urllib.parse import quote

from krmkit import __version__
from krmkit.quoting import escaped
from krmkit.rules.registry import rule_named
from krmkit.wording import counted

from .check_text import as_text, coverage_lines
from .entries import Entry, Report
from .json_output import as_json_text, escaped_values, not_covered, present

# Code scanning shows 5,000 results of a run, and takes 10 MB of gzip. It cuts a rule's description at 1,024 characters.
_MOST_RESULTS = 5000
_LONGEST_TEXT = 1024


def as_json(report: Report) -> str:
    results = [
        present({"severity": one.severity, "message": ": ".join(filter(None, [one.subject, one.message]))})
        | present({"file": one.at.file, "line": one.at.line, "cluster": one.cluster, "rule": one.rule})
        for one in report.outcome.findings
    ]
    coverage = {"covered": report.covered, "notCovered": not_covered(report.outcome.gaps)}
    return as_json_text({"results": list({str(one): one for one in results}.values()), **coverage, **report.counts})


def as_github(report: Report) -> str:
    """Return workflow commands, which GitHub shows beside the lines of a pull request."""

    def encoded(text: str, special: str = "") -> str:
        return "".join(f"%{ord(char):02X}" if char in "%" + special else char for char in escaped(text))

    lines = []
    for entry in report.entries:
        fields = {"file": _path(entry, report), "line": entry.at.line, "title": entry.first.rule}
        properties = ",".join(f"{key}={encoded(str(value), ':,')}" for key, value in fields.items() if value)
        command = "notice" if entry.first.severity == "info" else entry.first.severity
        lines.append(f"::{command} {properties}::{encoded(f'{entry.message} [{entry.first.rule}]')}")
    # GitHub shows only ten notices, so these go to the log. It would take a command after leading spaces too.
    lines += [re.sub(r"^ +", "- ", escaped(line)).replace("##[", "## [") for line in coverage_lines(report) if line]
    return "".join(f"{line}\n" for line in [*lines, f"::notice title=krmkit::{encoded(report.summary)}"])


def as_sarif(report: Report) -> str:
    entries, left_out = report.entries[:_MOST_RESULTS], len(report.entries[_MOST_RESULTS:])
    ids, seen = list(dict.fromkeys(entry.first.rule for entry in entries)), Counter[str]()
    results = []
    for entry in entries:
        found = entry.first
        # Code scanning refuses a result with no place.
        file = {"uri": quote(_path(entry, report) or ".", errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}
        # No line, value or position in a list, which all change while the fault stays.
        identity = re.sub(r"\[\d+\]", "", f"{found.rule} {file['uri']} {min(one.subject for one in entry.findings)}")
        seen[identity] += 1
        fingerprint = f"{hashlib.sha256(escaped(identity).encode()).hexdigest()[:32]}:{seen[identity]}"
        results.append(
            {
                "ruleId": found.rule,
                "ruleIndex": ids.index(found.rule),
                "level": _level(found.severity),
                "message": {"text": escaped(entry.message)[:_LONGEST_TEXT]},
                "locations": [
                    {"physicalLocation": {"artifactLocation": file, "region": {"startLine": found.at.line or 1}}}
                ],
                "partialFingerprints": {"primaryLocationLineHash": fingerprint},
            }
        )
    gaps = not_covered(report.outcome.gaps)
    notes = [f"left out: {counted(left_out, 'finding')}, past GitHub's limit; use --format json"] * bool(left_out)
    notes += [f"left out: {counted(len(gaps[_MOST_RESULTS:]), 'gap')}"] * (len(gaps) > _MOST_RESULTS)
    notifications = [{"level": "warning", "message": {"text": note}} for note in notes]
    run = {
        "invocations": [{"executionSuccessful": bool(report.repository), "toolExecutionNotifications": notifications}],
        "results": results,
        "properties": {"covered": report.covered, "notCovered": gaps[:_MOST_RESULTS], **report.counts},
    }
    # A rule's help is our own text, and keeps its lines.
    tool = {"driver": {"name": "krmkit", "version": __version__, "rules": list(map(_sarif_rule, ids))}}
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    sarif = {"$schema": schema, "version": "2.1.0", "runs": [{"tool": tool, **escaped_values(run)}]}
    return json.dumps(sarif, indent=2) + "\n"


def _sarif_rule(id: str) -> dict[str, object]:
    rule = rule_named(id)
    return {
        "id": id,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": " ".join(rule.page.split())[:_LONGEST_TEXT]},
        "help": {"text": rule.page, "markdown": rule.page},
        "defaultConfiguration": {"level": _level(rule.severity)},
    }


def _level(severity: str | None) -> str | None:
    return "note" if severity == "info" else severity


def _path(entry: Entry, report: Report) -> str:
    """Return the entry's file from the root of the git work tree, as GitHub reads it."""
    return entry.at.file and os.path.normpath(os.path.join(report.prefix, entry.at.file))


FORMATS: dict[str, Callable[[Report], str]] = {"text": as_text, "json": as_json, "github": as_github, "sarif": as_sarif}
