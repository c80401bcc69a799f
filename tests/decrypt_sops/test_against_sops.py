"""Whatever real sops encrypts decrypts to what sops gives, and what sops refuses is refused.

DIFFERENTIAL_SEEDS=200 runs a longer search.
"""

import os
from random import Random

import pytest
import yaml

from tests.decrypt_sops.harness import call, content_of, encrypt_by_rule, render, write
from tests.decrypt_sops.samples import GENERATORS, SELECTORS, SUFFIXES, alter
from tests.rigs.sops import decrypt

SEEDS = int(os.environ.get("DIFFERENTIAL_SEEDS", 16))
each_format = pytest.mark.parametrize("kind", GENERATORS)


def encrypted_files(kind, key, seeds, head=""):
    """Files that sops both encrypts and reads back, with what it prints. Each selector gets its turn."""
    usable = 0
    for seed in seeds:
        random = Random(f"{kind}{seed}")
        rule = {"age": key.recipient, "mac_only_encrypted": random.random() < 0.3, **SELECTORS[seed % len(SELECTORS)]}
        plain = GENERATORS[kind](random)
        plain = head + plain.replace("\n---\n", f"\n---\n{head}") if head else plain
        rule = {"age": key.recipient} if kind == "binary" else rule
        made = encrypt_by_rule(plain, rule, kind, indent=(4, 2, 3)[seed % 3])
        if made.returncode == 0 and (read := decrypt(made.stdout, key, input_type=kind, check=False)).returncode == 0:
            usable += 1
            yield random, made.stdout, read.stdout
    assert usable > len(seeds) * 0.6


def values(text):
    """Every document, by an independent parser. repr() tells 1 from True, and NaN equals itself."""
    return repr(list(yaml.load_all(text, _Loader)))


class _Loader(yaml.SafeLoader):
    def construct_yaml_timestamp(self, node):
        return node.value


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_yaml_timestamp)


@each_format
def test_a_file_decrypts_to_the_bytes_that_sops_prints(kind, key, monkeypatch):
    for number, (_, encrypted, printed) in enumerate(encrypted_files(kind, key, range(SEEDS))):
        path = write(f"file.{SUFFIXES[kind]}", encrypted)
        for engine in ("auto", "binary") if number % 3 == 0 else ("auto",):
            monkeypatch.setenv("KRMKIT_SOPS_ENGINE", engine)
            found = content_of(path)
            assert found is not None, (engine, encrypted, call(secrets=[{"name": "s", "files": [str(path)]}]).errors)
            assert found.decode(errors="surrogateescape") == printed, encrypted


def test_manifests_decrypt_to_the_values_that_sops_gives_as_files_and_as_items(key):
    head = "apiVersion: v1\nkind: Thing\n"
    for _, encrypted, printed in encrypted_files("yaml", key, range(SEEDS), head):
        expected = list(yaml.load_all(printed, _Loader))
        path = write("file.yaml", encrypted)
        outcome = render(path)
        if "not UTF-8" in outcome.messages:
            assert "!!binary" in printed
        else:
            assert not outcome.errors, encrypted
            assert _plain(list(yaml.load_all(outcome.text, _Loader))) == _plain(expected), encrypted
            assert "ENC[AES" not in outcome.text
        if len(expected) == 1:
            outcome = call(files=[str(path)])
            assert values(outcome.text) == values(printed), (encrypted, outcome.errors)
            assert "ENC[AES" not in outcome.text


def _plain(value):
    """PyYAML reads sops's `1e+21` as a string, and an item gets the `1.0e+21` that it reads as a number."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if isinstance(value, str) and value in ("1e+21", "1e-07", "1e+06"):
        value = float(value)
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)


@each_format
def test_an_altered_file_is_refused_wherever_sops_refuses_it(kind, key):
    refused = 0
    for random, encrypted, _ in encrypted_files(kind, key, range(100, 100 + SEEDS // 2)):
        for altered in {alter(random, encrypted): None for _ in range(30)}:
            found = content_of(write(f"file.{SUFFIXES[kind]}", altered))
            refused += found is None
            if found is not None and altered != encrypted:
                by_sops = decrypt(altered, key, input_type=kind, check=False)
                assert by_sops.returncode == 0, (altered, by_sops.stderr)
    assert refused > SEEDS * 3
