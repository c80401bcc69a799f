"""check-wiring, on a flat list."""

from krm_sdk import KubeObject, ResourceList, run
from krm_sdk.testing import assert_golden, golden_cases
from krmkit.steps.engine.pipeline import as_function
from tests.cli.samples import step
from tests.rigs.pages import follow_page
from tests.rigs.tools import REPOSITORY

FOUND = {
    "flux-faults": [("error", "wiring/dependency-cycle"), ("error", "wiring/missing-key")],
    "partial-list": [("warning", "wiring/missing-dependency")],
    "ignored-rule": [("warning", "wiring/missing-service")],
}


@golden_cases(REPOSITORY / "testdata/check-wiring")
def test_check_wiring(case, snapshot):
    output = assert_golden(as_function, case, snapshot)
    assert [(result.severity, result.tags["rule"]) for result in output.results] == FOUND[case.name]


def test_an_unknown_rule_in_ignore_is_refused():
    config = KubeObject.parse(step("CheckWiring", "{ignore: [wiring/missing-prot]}"))
    (result,) = run(as_function, ResourceList([], config)).results
    assert (result.severity, result.location.field) == ("error", "spec.ignore[0]")
    assert "wiring/missing-port" in result.message


def test_the_reference_shows_what_the_command_prints(tmp_path):
    assert follow_page(REPOSITORY / "catalog/check-wiring/README.md", tmp_path) == 1
