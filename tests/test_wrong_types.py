"""Any field of any golden case may hold the wrong thing: that is a message, never a fault of ours."""

import os
from random import Random

import pytest

from krm_sdk import KubeObject, ResourceList, parse_objects, run
from krmkit.steps.engine.pipeline import as_function
from krmkit.steps.engine.registry import function_named
from tests.rigs.tools import REPOSITORY

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))
# decrypt-sops has fuzz tests of its own, which keep a damaged file away from the sops binary.
CASES = sorted(path.parent for path in REPOSITORY.glob("testdata/*/*/input.yaml") if "decrypt-sops" not in path.parts)
WRONG = [None, "", "text", "a/b:c=${X}", "é\n\x00", 0, -1, 10**30, 1.5, True, [], [None], [[1]], {}, {"a": None}, [{}]]


def read(case):
    data = (case / "input.yaml").read_bytes()
    items = parse_objects(data)
    resources = ResourceList.parse(data) if items and items[0].kind == "ResourceList" else ResourceList(items)
    if (case / "config.yaml").exists():
        resources.function_config = KubeObject.parse((case / "config.yaml").read_bytes())
    return resources


def spoil(random, resources):
    item = random.choice([*resources.items, *filter(None, [resources.function_config])])
    path = random.choice(item.leaves()).path
    path = path[: random.choice([len(path), len(path), random.randint(1, len(path))])]
    if random.random() < 0.2:
        item.remove(*path)
    else:
        item.set(*path, value=random.choice(WRONG))
    return item.to_yaml()


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_a_wrong_value_anywhere_gets_a_message(case, monkeypatch):
    monkeypatch.chdir(case)
    clean = read(case)
    failures = 0
    for seed in range(ROUNDS):
        resources = clean.copy()
        spoilt = spoil(Random(seed), resources)
        output = run(lambda resources: as_function(resources, function_named(case.parent.name)), resources)
        assert not [each for each in output.results if "internal error" in each.message], f"seed {seed}:\n{spoilt}"
        assert len(ResourceList.parse(output.to_yaml()).items) == len(output.items)
        failures += output.failed
    assert failures
