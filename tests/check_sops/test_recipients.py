"""`.sops.yaml` is read as the real sops reads it."""

import os
from pathlib import Path

import pytest
import yaml

from tests.check_sops.harness import check, places
from tests.decrypt_sops.harness import seal, write
from tests.rigs.tools import run

CONFIG = r"""
anchors: {{team: &team [{0}, {1}]}}
creation_rules:
- path_regex: ^top\.yaml\z
  age: >-
    {0},
    {1},
- path_regex: (?i)^[[:alpha:]]+/LIST
  age: *team
- path_regex: groups
  age: {0}
  key_groups:
  - age: [{1}]
    merge: [{{age: ["{1},{2}"]}}]
  - age: [{0}]
- age: {2}
"""
PATHS = ["top.yaml", "a/top.yaml", "a/list.yaml", "a/b/list.yaml", "a/groups.yaml", "own/top.yaml", "own/x/y.yaml"]


def sops(*arguments, path, env=None):
    """Runs in the file's folder, with no config but the repository's."""
    folder, name = os.path.split(path)
    return run("sops", *arguments, name, cwd=folder or ".", env={"HOME": os.getcwd(), **(env or {})})


@pytest.fixture
def configs(keys):
    write(".sops.yaml", CONFIG.format(*(key.recipient for key in keys)))
    write("own/.sops.yaml", {"creation_rules": [{"path_regex": "^(top|x/)", "age": keys[1].recipient}]})


def test_what_sops_encrypts_by_the_rules_is_no_finding(configs):
    for path in PATHS:
        sops("encrypt", "-i", path=str(write(path, "a: b\n")))
    assert check() == []


def test_a_finding_is_where_updatekeys_has_work_and_updatekeys_ends_it(configs, keys):
    text = seal("top.yaml", "a: b\n", keys[2], flags=()).read_text()
    for path in PATHS:
        write(path, text)
    flagged = places(check())
    for path in PATHS:
        sops("updatekeys", "--yes", path=path, env=keys[2].env)
    changed = sorted(path for path in PATHS if Path(path).read_text() != text)
    assert (flagged, len(changed)) == ([f"error wrong-recipients {path}:3" for path in changed], 5)
    assert check() == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_finding_names_the_rule_and_both_keys_however_the_config_is_saved(keys, encoding):
    write(".sops.yaml", f"---\r\ncreation_rules:\r\n- age: {keys[0].recipient}\r\n".encode(encoding))
    seal("a.env", "A=1\n", keys[1], input_type="dotenv", flags=())
    (finding,) = check()
    assert finding.startswith("error wrong-recipients a.env:2 :") and ".sops.yaml:3" in finding
    assert f"lacks age {keys[0].recipient} and also has age {keys[1].recipient}" in finding


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("{path_regex: other, age: a}", "warning wrong-recipients a.yaml:3 :"),
        ("{path_regex: 'a(?=b)'}", "error wrong-recipients .sops.yaml:1 creation_rules[0].path_regex:"),
        ("{encrypted_regex: a, encrypted_suffix: b}", "error wrong-recipients .sops.yaml:1 creation_rules[0]:"),
        ("{aeg: a}", "warning wrong-recipients .sops.yaml:1 creation_rules[0]:"),
        ("{age: {a: b}}", "error wrong-recipients .sops.yaml:1 creation_rules[0].age:"),
        ("[", "error wrong-recipients .sops.yaml:"),
    ],
)
def test_a_config_that_gives_no_answer_is_not_passed_over(key, rule, expected):
    write(".sops.yaml", f"creation_rules: [{rule}]\n")
    seal("a.yaml", "a: b\n", key, flags=())
    (finding,) = check()
    assert finding.startswith(expected)


ARN, ROLE, VAULT = "arn:aws:kms:eu-west-1:111122223333:key/a", "arn:aws:iam::111122223333:role/r", "https://v.example"


@pytest.mark.parametrize(
    ("kind", "entry", "in_rule", "in_group"),
    [
        ("pgp", {"fp": "AB12CD34"}, {"pgp": "AB12 CD34"}, {"pgp": ["AB12CD34"]}),
        (
            "kms",
            {"arn": ARN, "role": ROLE, "aws_profile": "p"},
            {"kms": f"{ARN}+{ROLE}", "aws_profile": "p"},
            {"kms": [{"arn": ARN, "role": ROLE, "aws_profile": "p"}]},
        ),
        (
            "gcp_kms",
            {"resource_id": "p/a"},
            {"gcp_kms": "p/a"},
            {"gcp_kms": [{"resource_id": "p/a"}]},
        ),
        ("hckms", {"key_id": "r:a"}, {"hckms": ["r:a"]}, {"hckms": [{"key_id": "r:a"}]}),
        (
            "azure_kv",
            {"vault_url": VAULT, "name": "a", "version": "1"},
            {"azure_keyvault": f"{VAULT}/keys/a"},
            {"azure_keyvault": [{"vaultUrl": VAULT, "key": "a", "version": "1"}]},
        ),
        (
            "hc_vault",
            {"vault_address": VAULT, "engine_path": "a/b", "key_name": "c"},
            {"hc_vault_transit_uri": f"{VAULT}/v1/a/b/keys/c"},
            {"hc_vault": [f"{VAULT}/v1/a/b/keys/c"]},
        ),
    ],
)
def test_other_types_of_key_are_compared_by_name(key, kind, entry, in_rule, in_group):
    """These files are written by hand, and never given to sops."""
    file = yaml.safe_load(seal("a.yaml", "a: b\n", key, flags=()).read_text())
    file["sops"] |= {"age": [], kind: [entry | {"enc": "x", "created_at": file["sops"]["lastmodified"]}]}
    for rule in (in_rule, {"key_groups": [in_group]}):
        write(".sops.yaml", {"creation_rules": [rule]})
        write("a.yaml", file)
        assert check() == []
        first = next(iter(entry.values()))
        write("a.yaml", yaml.safe_dump(file).replace(first, f"{first}0"))
        assert f"also has {kind} " in check()[0]


def test_a_threshold_that_was_not_applied_is_found_and_the_advice_ends_it(keys):
    def require(threshold):
        groups = [{"age": [key.recipient]} for key in keys]
        write(".sops.yaml", {"creation_rules": [{"shamir_threshold": threshold, "key_groups": groups}]})

    require(2)
    sops("encrypt", "-i", path=str(write("a.yaml", "a: b\n")))
    assert check() == []
    require(3)
    assert places(check()) == ["error wrong-recipients a.yaml:3"]
    sops("decrypt", "-i", path="a.yaml", env={"SOPS_AGE_KEY": "\n".join(key.identity for key in keys)})
    sops("encrypt", "-i", path="a.yaml")
    assert check() == []
