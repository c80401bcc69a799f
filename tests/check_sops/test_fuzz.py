"""Whatever a file or `.sops.yaml` holds, check-sops answers with findings. FUZZ_ROUNDS=5000 runs longer."""

import os
from contextlib import suppress
from random import Random

import pytest

from krm_sdk import KrmError
from tests.check_sops.harness import check
from tests.decrypt_sops.harness import secret, write
from tests.decrypt_sops.samples import SUFFIXES
from tests.decrypt_sops.test_fuzz import mutated, with_odd_value
from tests.rigs.sops import SECRET_DATA_ONLY, encrypt

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 60))
PLAIN = {"yaml": secret(a="b"), "json": '{"a": ["b"]}', "dotenv": "a=b\n", "ini": "[s]\na = b\n"}


@pytest.mark.parametrize("kind", PLAIN)
def test_a_mutated_file_or_config_gives_no_internal_error(key, kind):
    random, found = Random(kind), 0
    text = encrypt(PLAIN[kind], key, input_type=kind, flags=SECRET_DATA_ONLY if kind == "yaml" else ())
    groups = [{"age": [key.recipient], "merge": [{"kms": [{"arn": "a", "context": {"a": "b"}}]}]}]
    rules = {"creation_rules": [{"path_regex": "x", "key_groups": groups}, {"age": key.recipient}]}
    for _ in range(ROUNDS):
        is_config = random.random() < 0.3
        write(".sops.yaml", with_odd_value(random, rules) if is_config else rules)
        name = random.choice("ax") + f".sops.{SUFFIXES[kind]}"
        path = write(name, text if is_config else mutated(random, text.encode()))
        # The harness asserts that there is no internal error. Text that is no YAML never becomes an item.
        with suppress(KrmError):
            found += bool(check(*[path] * (kind == "yaml"), decryption=True, whole_repository=True))
        path.unlink()
    assert found > ROUNDS / 10
