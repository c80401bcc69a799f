"""Every function that reads SOPS data agrees with sops on what is encrypted."""

import pytest
import yaml

import krm_sdk
from krm_sdk import KubeObject, ResourceList, dump_objects, parse_objects
from krmkit.steps.engine.pipeline import as_function
from tests.plan_addons.harness import addon, cluster, config, stream
from tests.rigs.sops import decrypt, encrypt

HOLDER = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: app
  labels: {app.kubernetes.io/name: app}
  annotations: {range: none}
data:
  a-key-that-is-long-enough-to-stall-a-backtracking-matcher: made-up
"""
INJECT = {
    "pods": ["10.32.0.0/14"],
    "targets": [{"select": {"name": "app"}, "fieldPath": "metadata.annotations.range", "value": "pods"}],
}
SELECT = {"select": {"kind": "ConfigMap"}}


def run(step, text):
    step = {"apiVersion": "krmkit.dev/v1", "metadata": {"name": "s"}, **step}
    output = krm_sdk.run(as_function, ResourceList(parse_objects(text), KubeObject(step)))
    return dump_objects(output.items), " ".join(
        result.message for result in output.results if result.severity == "error"
    )


def answers(text):
    """Whether each function takes the object for encrypted."""
    with_cluster = f"{text}---\n{stream([cluster()])}"
    flux, flux_errors = run(config("flux", [addon("app", **SELECT)]), with_cluster)
    assert flux_errors == run({"kind": "CheckSops"}, text)[1] == ""
    decrypted, decrypt_errors = run({"kind": "DecryptSops"}, text)
    assert not decrypt_errors
    return {
        "decrypt-sops": decrypted != text,
        "inject-cidrs": "still encrypted" in run({"kind": "InjectCIDRs", "spec": INJECT}, text)[1],
        "plan-addons, flux": "provider: sops" in flux,
        "plan-addons, crs": "still encrypted" in run(config("crs", [addon("app", **SELECT)]), with_cluster)[1],
    }


@pytest.fixture(autouse=True)
def environment(age_key, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(age_key.path))


@pytest.mark.parametrize("pattern", [r"^data\z", "^((?i)DATA)$", "^(data|(.*)*!)$", r"^d\pL[[:alpha:]]\Qa\E$"])
def test_an_expression_means_to_each_what_it_means_to_sops(age_key, pattern):
    text = encrypt(HOLDER, age_key, flags=["--encrypted-regex", pattern])
    assert ("made-up" in text, yaml.safe_load(decrypt(text, age_key).stdout)) == (False, yaml.safe_load(HOLDER))
    assert set(answers(text).values()) == {True}


def test_an_object_that_only_speaks_of_sops_is_encrypted_to_none():
    text = HOLDER + "  note: a value looks like ENC[AES256_GCM,data:...]\n  short: ENC[x]\nsops: {enabled: true}\n"
    assert set(answers(text).values()) == {False}
