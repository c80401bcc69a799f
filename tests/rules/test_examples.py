"""Each rule reports where its example says, in the words of its snapshot.

To add a rule, write its example as `example.py` describes, run `pytest tests/rules -k NAME --snapshot-update`,
and read the new snapshot. No other test pins a rule's wording.
"""

import re

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

import krm_sdk
from krmkit.rules.registry import TOPICS, rule_ids, rule_named
from krmkit.steps.engine.pipeline import as_function
from tests.check.harness import check, commit
from tests.cli.conftest import krmkit  # noqa: F401
from tests.rigs.sops import make_age_key
from tests.rules.example import EXAMPLES, read_example, throwaway_values

RULES = [rule for topic in TOPICS for rule in rule_ids(topic)]
each_rule = pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.replace("/", "."))


class TextFile(SingleFileSnapshotExtension):
    file_extension = "txt"
    _write_mode = WriteMode.TEXT


@pytest.fixture(scope="module")
def values(tmp_path_factory):
    return throwaway_values(*(make_age_key(tmp_path_factory.mktemp("key")) for _ in range(2)))


def run_check(command, files):
    """Return the results. What is not covered stands for coverage/not-followed, which gives nothing else."""
    if arguments := files.pop("arguments", "").split():
        commit({})
    report = check(command, files, *arguments)
    as_gap = {"severity": "gap", "rule": "coverage/not-followed"}
    return report.results + [gap | as_gap | {"message": gap["why"]} for gap in report.not_covered]


def run_function(files):
    config = krm_sdk.KubeObject.parse(files.pop("function-config.yaml"))
    items = [item for path, text in files.items() for item in krm_sdk.parse_objects(text, source=path)]
    return [
        {"severity": one.severity, "rule": one.tags.get("rule"), "message": one.message}
        | {"file": one.location.file, "line": one.location.line}
        for one in krm_sdk.run(as_function, krm_sdk.ResourceList(items, config)).results
        if one.location
    ]


@each_rule
def test_example(rule, values, krmkit, snapshot, monkeypatch):  # noqa: F811
    monkeypatch.setenv("SOPS_AGE_KEY", values["age.identity"])
    files, marked = read_example(rule, values)
    results = run_function(files) if "function-config.yaml" in files else run_check(krmkit, files)
    assert "internal error" not in str(results)
    found = [one for one in results if one["rule"] == rule]
    assert found, results
    assert {(one["file"], one["line"]) for one in found if "line" in one} == marked
    text = "".join(
        f"{one['severity']} {one['rule']} {one.get('file', '-')}:{one.get('line', '-')}\n{one['message']}\n"
        for one in found
    )
    text = re.sub(r"age1\w{58}", lambda key: next(f"<<{name}>>" for name in values if values[name] == key[0]), text)
    text = re.sub(r"from [\d-]{10} until [\d-]{10}", "from <<day>> until <<day>>", text)
    assert text == snapshot(extension_class=TextFile)


def test_each_rule_has_an_example_and_each_example_a_rule():
    assert {f"{path.parent.name}/{path.stem}" for path in EXAMPLES.glob("*/*")} == set(RULES)


@each_rule
def test_a_rule_is_named_for_its_file_and_has_a_page(rule):
    assert rule_named(rule).id == rule
    summary, *rest = rule_named(rule).page.split("\n\n")
    assert re.fullmatch(r".+\.", summary), "start the docstring with a sentence of one line"
    assert rest, "after a blank line, say why it matters and what to do"
