"""Whatever a file holds, the readers answer with a result or a KrmError. FUZZ_ROUNDS=20000 runs longer."""

import copy
import os
from contextlib import suppress
from random import Random

import pytest
import yaml

from krm_sdk import KrmError, Location
from krmkit.sops.formats import decode, read_file
from krmkit.sops.metadata import flatten, read_flat_metadata, read_metadata
from krmkit.steps.decrypt_sops.env_files import read_env
from krmkit.steps.decrypt_sops.keys.age import AgeKeys
from krmkit.steps.decrypt_sops.keys.cipher import Cipher
from tests.decrypt_sops.harness import call, encrypt_by_rule, secret, write
from tests.decrypt_sops.samples import GENERATORS, SELECTORS, SUFFIXES, alter
from tests.rigs.sops import SECRET_DATA_ONLY, encrypt

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 400))
AT = Location(file="fuzzed")
PIECES = [
    *(char.encode() for char in "\n\r\t\0 \"'`#;=:,-[]{}&*!|>\\?%$é\u2028\x85"),
    *[b"\xff", b"\xff\xfe", b'"""', b"\n---\n", b"\n[sops]\n", b"\nsops: 1\n", b"\nsops_mac=\n", b"__list_", b"__map_"],
    *[b"<<: ", b"!!binary ", b"!!int ", b"\\ud800", b"9" * 5000, b"1e999", b"NaN", b"null", b"[" * 3000, b"&a ", b"*a"],
    *[b"\nkind: List\nitems: []\n", b"ENC[AES256_GCM,", b"#ENC[AES256_GCM,data:A,iv:A,tag:A,type:comment]\n"],
]
ODD_VALUES = [None, 1, -1, 1.5, True, "", "x", "(", "a{9999999999}", "\\pL", [], {}, [None], [[]], [{}], {"a": {}}]


def mutated(random, data):
    for _ in range(random.randint(1, 3)):
        start = random.randrange(len(data) + 1)
        if random.random() < 0.5:
            start = data.rfind(b"\n", 0, start) + 1 if random.random() < 0.5 else data.find(b" ", start) + 1
        data = data[:start] + random.choice([b"", *PIECES]) + data[start + random.choice([0, 0, 1, 5, 80]) :]
    return data


def with_odd_value(random, tree):
    tree = node = copy.deepcopy(tree)
    while True:
        place = random.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not isinstance(node[place], dict | list) or not node[place] or random.random() < 0.3:
            node[place] = random.choice(ODD_VALUES)
            return tree
        node = node[place]


@pytest.mark.parametrize("kind", GENERATORS)
def test_a_mutated_file_is_read_or_refused(kind, key):
    random, keys, written = Random(kind), AgeKeys(), 0
    keys.add_text(key.identity, "test")
    rules = [{"age": key.recipient, **selector} for selector in (SELECTORS[0], SELECTORS[4], SELECTORS[6])]
    samples = [text for rule in rules if (text := encrypt_by_rule(GENERATORS[kind](random), rule, kind).stdout)]
    for _ in range(ROUNDS):
        sample = random.choice(samples)
        data = mutated(random, sample.encode()) if random.random() < 0.8 else alter(random, sample).encode()
        with suppress(KrmError):
            file = read_file(decode(data), AT, f"file.{SUFFIXES[kind]}")
            with suppress(KrmError):
                file.with_metadata(file.metadata)
            with suppress(KrmError):
                file.read_printed(data)
            # Without the MAC, so that the writers see odd files too.
            if data_key := keys.data_key(file.metadata.groups[0]):
                content = file.plaintext(Cipher(file, data_key).open(verify=False))
                written += 1
                read_env(mutated(random, content), file, shell_quotes=random.random() < 0.5)
    assert written > ROUNDS / 50


def test_mutated_metadata_is_read_or_refused(key):
    random, read = Random(1), 0
    block = yaml.safe_load(encrypt("a: b\n", key))["sops"]
    entry = {"arn": "a", "context": {"a": "b"}, "created_at": block["lastmodified"], "enc": "x"}
    grouped = {**block, "age": [], "key_groups": [{"age": block["age"]}, {"kms": [entry]}], "shamir_threshold": 2}
    for _ in range(ROUNDS * 3):
        odd = with_odd_value(random, random.choice([block, grouped | {"mac_only_encrypted": True}]))
        with suppress(KrmError):
            metadata = read_metadata(odd, AT)
            assert read_flat_metadata(flatten(metadata.to_block()), AT).mac == metadata.mac
            read += 1
        with suppress(KrmError):
            pairs = [(decode(mutated(random, name.encode())), text) for name, text in flatten(odd)]
            read_flat_metadata([*flatten(block), random.choice(pairs or [("", "")])], AT)
    assert read > ROUNDS / 10


def test_a_mutated_item_or_kustomization_gives_no_internal_error(key):
    random, refused = Random(2), 0
    text = encrypt(secret(), key, flags=SECRET_DATA_ONLY)
    write("db.yaml", text)
    item = yaml.safe_load(text) | {"data": {"A": "RU5DW0FFUzI1Nl9HQ00s", "sops_mac": "eA=="}}
    entries = {"resources": ["db.yaml", "."], "patches": [{"path": "db.yaml"}], "transformers": ["db.yaml"]}
    for _ in range(ROUNDS // 2):
        write("kustomization.yaml", with_odd_value(random, entries))
        odd = with_odd_value(random, random.choice([item, yaml.safe_load(text)]))
        # Outcome asserts that there is no internal error and no plaintext in a message.
        outcome = call(yaml.safe_dump(odd), mac=random.choice(["verify", "skip"]))
        refused += bool(outcome.errors)
        assert outcome.errors or "ENC[" not in outcome.text
    assert 0 < refused < ROUNDS // 2
