"""The flags, the JSON report and the ways to excuse a finding that 6858250 had keep working."""

import json
import re
from pathlib import Path

import pytest

from tests.cli.conftest import krmkit  # noqa: F401
from tests.compat.stored import RELEASES, drop_lines

# ruff: noqa: F811


@pytest.fixture
def release():
    return RELEASES["6858250"]


def report_of(krmkit):
    return json.loads(krmkit("check", "in", "--format", "json").out)


def places(report):
    return {(one["severity"], one["file"], one["line"], one["cluster"]) for one in report["results"]}


def fields(value, path=""):
    """Return each field's path and type."""
    if isinstance(value, dict):
        return {field for key in value for field in fields(value[key], f"{path}.{key}")}
    if isinstance(value, list):
        return {field for entry in value for field in fields(entry, f"{path}[]")}
    return {(path, type(value))}


@pytest.mark.parametrize("command", ["render", "graph", "check"])
def test_a_command_keeps_its_flags(krmkit, release, command):
    released = json.loads((release / "flags.json").read_text())[command]
    assert set(released) <= set(re.findall(r"--?[a-z][a-z-]*", krmkit(command, "--help").out))


@pytest.mark.parametrize("name", ["text", "json", "github", "sarif"])
def test_check_takes_its_flags_in_each_format(krmkit, enter, name):
    enter("check")
    done = krmkit("check", "in", "--entry", "clusters/home", "--jobs", "1", "--strict", "--fix", "--format", name)
    assert (done.status, "apps/database/backup.yaml" in done.out) == (1, True)
    assert "10.244." not in Path("in/apps/network/cilium.yaml").read_text()


def test_the_json_report_keeps_its_fields_and_findings(krmkit, enter):
    enter("check")
    released, report = json.loads(Path("report.json").read_text()), report_of(krmkit)
    assert fields(released) - fields(report) == set()
    assert places(released) <= places(report)
    assert {gap["what"] for gap in released["notCovered"]} <= {gap["what"] for gap in report["notCovered"]}
    assert {key: report["covered"][key] for key in released["covered"]} == released["covered"]


def test_what_was_excused_is_no_error(krmkit, enter):
    enter("excused")
    assert krmkit("check", "in").status == 0
    assert krmkit("render", "in/clusters/home", "-c", "in/talos/talconfig.yaml", "-c", "in/krmkit.yaml").status == 0


@pytest.mark.parametrize(
    ("file", "excuse", "rule", "at_fault"),
    [
        ("clusters/home/sample.yaml", "krmkit.dev/check-sops: skip", "secrets/clear-value", "sample.yaml"),
        ("clusters/home/cilium.yaml", "krmkit.dev/inject-cidrs: skip", "networks/addon-mismatch", "cilium.yaml"),
        ("krmkit.yaml", "*/legacy/*.yaml", "secrets/clear-value", "legacy/backup.yaml"),
        ("krmkit.yaml", "rule: shared-ca", "access/shared-ca", "plane.yaml"),
        ("krmkit.yaml", "rule: unresolved", "access/unresolved", "plane.yaml"),
    ],
)
def test_each_excuse_covers_only_its_own_finding(krmkit, enter, file, excuse, rule, at_fault):
    enter("excused")
    drop_lines(f"in/{file}", excuse)
    errors = {(one["rule"], one["file"]) for one in report_of(krmkit)["results"] if one["severity"] == "error"}
    assert errors == {(rule, f"clusters/home/{at_fault}")}
