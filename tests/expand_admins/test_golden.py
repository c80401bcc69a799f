import yaml

from krm_sdk import dump_objects
from krm_sdk.testing import assert_golden, golden_cases
from krmkit.steps.engine.pipeline import as_function
from krmkit.steps.engine.registry import function_named
from krmkit.steps.expand_admins import EXAMPLE
from tests.expand_admins.harness import Outcome, run_config
from tests.rigs.pages import follow_page
from tests.rigs.tools import REPOSITORY

# How many errors, warnings and bindings each case has, whatever its golden file is updated to.
COUNTS = {
    "both-styles": (0, 0, 3),
    "config-map": (0, 1, 1),
    "faults": (6, 0, 0),
    "kyma-runtime": (0, 1, 1),
    "rbac-definition": (0, 0, 2),
    "re-render": (0, 2, 1),
}


@golden_cases(REPOSITORY / "testdata/expand-admins")
def test_golden(case, snapshot):
    output = assert_golden(lambda resources: as_function(resources, function_named("expand-admins")), case, snapshot)
    outcome = Outcome(dump_objects(output.items), output.results)
    assert (len(outcome.errors), len(outcome.warnings), len(outcome.bindings)) == COUNTS[case.name]
    assert run_config(yaml.safe_load((case / "config.yaml").read_text()), outcome).text == outcome.text


def test_the_example_of_the_help_works_without_a_message():
    outcome = run_config(yaml.safe_load(EXAMPLE))
    assert (len(outcome.subjects), outcome.results) == (3, [])


def test_the_reference_shows_what_the_command_prints(tmp_path):
    assert follow_page(REPOSITORY / "catalog/expand-admins/README.md", tmp_path) == 1
