import yaml

from krm_sdk.testing import assert_golden, golden_cases
from krmkit.steps.engine.pipeline import as_function
from tests.rigs.tools import REPOSITORY

CASES = REPOSITORY / "testdata/decrypt-sops"
# For each case: whether it fails, and a field of one item with the value that was encrypted into it.
PINNED = {
    "items": (False, 2, "spec", {"port": 5432, "tls": True, "hosts": ["a.example.com"]}),
    "altered": (True, 0, "kind", "ConfigMap"),
    "mac-skip": (False, 0, "stringData", {"username": "shop", "password": "007", "ca.crt": "line one\nline two\n"}),
    "generator": (False, 2, "data", {"TOKEN": "ZXhhbXBsZQ==", "app.ini": "W2RiXQpwb3J0ID0gNTQzMgo="}),
}


@golden_cases(CASES)
def test_golden(case, snapshot, monkeypatch):
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(CASES / "throwaway-age-key.txt"))
    output = assert_golden(as_function, case, snapshot)
    fails, index, field, value = PINNED[case.name]
    assert output.failed == fails
    assert yaml.safe_load(output.items[index].to_yaml())[field] == value
