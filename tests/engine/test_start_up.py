"""What function mode imports. Start-up is most of a small run."""

import re

import pytest

from krm_sdk import KubeObject, ResourceList, parse_objects
from tests.cli.samples import FLANNEL, cluster, step
from tests.rigs.tools import run

FOR_REPOSITORIES = ("krmkit.commands", "krmkit.report", "krmkit.write", "krmkit.steps.fleet", "krmkit.steps.inputs")


def imported_by(config):
    given = ResourceList(parse_objects(FLANNEL + cluster()), KubeObject.parse(config)).to_yaml()
    done = run("krmkit", stdin=given, env={"PYTHONVERBOSE": "1"})
    modules = set(re.findall(r"(?m)^import '([\w.]+)'", done.stderr))
    assert "krmkit.steps.engine.pipeline" in modules
    return modules


@pytest.mark.parametrize("config", [step("InjectCIDRs"), step("ExpandAdmins", "{administrators: [a@example.com]}")])
def test_a_function_loads_nothing_that_only_repositories_need(config):
    assert not [name for name in imported_by(config) if name.startswith((*FOR_REPOSITORIES, "krmkit.load"))]


@pytest.mark.parametrize("kind", ["CheckSops", "DecryptSops"])
def test_a_function_that_finds_source_files_follows_no_repository(kind):
    following = ("krmkit.load.repository", "krmkit.load.flux", "krmkit.load.argo", "krmkit.load.charts")
    assert not [name for name in imported_by(step(kind)) if name.startswith((*FOR_REPOSITORIES, *following))]


@pytest.mark.parametrize("config", [step("InjectCIDRs"), step("ExpandAdmins", "{administrators: [a@example.com]}")])
def test_a_function_loads_no_reader_of_files_that_it_was_not_given(config):
    readers = {f"krmkit.definitions.{name}" for name in ("ansible", "files", "talos_tools", "templates")}
    assert not imported_by(config) & {*readers, "krmkit.networks.claims"}


def test_inject_cidrs_loads_no_help_and_no_json_module():
    assert not imported_by(step("InjectCIDRs")) & {"json", "argparse", "krmkit.cli.usage"}
