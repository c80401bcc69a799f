from krm_sdk.testing import assert_golden, golden_cases
from krmkit.steps.engine.pipeline import as_function
from tests.rigs.pages import follow_page
from tests.rigs.tools import REPOSITORY

RULES = {
    "cross-signed": ["shared-ca", "client-verifies"],
    "exempted": [],
    "intermediate-signer": ["shared-ca", "client-verifies"],
}
BUNDLED = {"trust-both": ["control-plane-signer", "root-ca"], "split": ["control-plane-signer"]}


@golden_cases(REPOSITORY / "testdata/check-trust")
def test_check_trust(case, snapshot):
    output = assert_golden(as_function, case, snapshot)
    assert [result.tags["rule"] for result in output.results if result.severity == "error"] == RULES[case.name]


@golden_cases(REPOSITORY / "testdata/split-trust")
def test_split_trust(case, snapshot):
    sources = assert_golden(as_function, case, snapshot).one(kind="Bundle").get("spec", "sources")
    assert [source["secret"]["name"] for source in sources] == BUNDLED[case.name]


def test_the_reference_shows_what_the_command_prints(tmp_path):
    assert follow_page(REPOSITORY / "catalog/check-trust/README.md", tmp_path) == 1
