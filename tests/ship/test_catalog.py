"""The catalog's generated files, and its examples under real kustomize and kpt."""

import difflib
import json
import sys

import pytest
import yaml
from jsonschema import Draft7Validator

from krmkit.steps.engine.contract import implementation_of
from krmkit.steps.engine.registry import FUNCTIONS
from tests.rigs.apiserver import load_objects
from tests.rigs.tools import REPOSITORY, kpt_render, kustomize_build, run
from tests.ship.expected import assert_expected
from tests.ship.harness import CATALOG, copy_of, each_example, key_of
from tests.ship.samples import read, write

each_function = pytest.mark.parametrize("function", FUNCTIONS, ids=[function.name for function in FUNCTIONS])


def validator(path):
    schema = json.loads(path.read_text())
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


def patch(before, after):
    lines = []
    for name in sorted(before.keys() | after.keys()):
        old, new = (files.get(name, "").splitlines(keepends=True) for files in (before, after))
        sides = (f"{side}/{name}" if name in files else "/dev/null" for side, files in (("a", before), ("b", after)))
        lines += difflib.unified_diff(old, new, *sides)
    return "".join(lines)


@each_example("kustomization.yaml")
def test_kustomize_builds_the_expected_output(example, snapshot):
    done = kustomize_build(example, env=key_of(example))
    messages = "".join(f"# {line}\n" for line in done.stderr.splitlines())
    assert_expected(messages + done.stdout, example / ".expected/output.yaml", snapshot)


@each_example("Kptfile")
def test_kpt_makes_the_expected_changes_once(example, snapshot, tmp_path):
    package = copy_of(example, tmp_path)
    before = read(package)
    kpt_render(package, "--results-dir", tmp_path / "results", env=key_of(example))
    after = read(package)

    functions = yaml.safe_load((tmp_path / "results/results.yaml").read_text())["items"]
    results = [result for function in functions for result in function.get("results", ())]
    messages = "".join(f"# [{result['severity']}] {result['message']}\n" for result in results)
    assert messages or after != before, "the example shows nothing"
    assert_expected(messages + patch(before, after), example / ".expected/diff.patch", snapshot)
    kpt_render(package, env=key_of(example))
    assert read(package) == after


def test_the_generated_files_are_current():
    run(sys.executable, REPOSITORY / "scripts/generate_catalog.py", "--check")


def test_a_stale_schema_fails_the_check_until_it_is_written_again(tmp_path):
    script = "scripts/generate_catalog.py"
    command = [sys.executable, write(tmp_path, {script: (REPOSITORY / script).read_text()}) / script]
    write(tmp_path, {"catalog/schema.json": "{}"})
    done = run(*command, "--check", check=False)
    assert done.returncode == 1
    assert "catalog/schema.json" in done.stderr
    run(*command)
    run(*command, "--check")


@each_function
def test_a_function_has_both_examples_and_its_metadata_names_real_paths(function):
    folder = CATALOG / function.name
    metadata = yaml.safe_load((folder / "metadata.yaml").read_text())
    spec = yaml.safe_load((folder / "definition.yaml").read_text())["spec"]
    (version,) = spec["versions"]
    assert (folder / "examples/kustomize/kustomization.yaml").exists()
    assert f"catalog/{function.name}/examples/kpt" in metadata["examplePackageURLs"]
    for path in (metadata["sourceURL"], version["usage"], *version["examples"]):
        assert (REPOSITORY / path).exists()
    assert spec in yaml.safe_load((CATALOG / "catalog.yaml").read_text())["spec"]["krmFunctions"]
    assert f"({function.name}/README.md)" in (CATALOG / "README.md").read_text()


@each_function
def test_a_functions_schema_takes_its_example_and_refuses_a_misspelt_field(function):
    (config,) = (each for each in load_objects(implementation_of(function).example) if each["kind"] == function.kind)
    misspelt = config | {"spec": {**config.get("spec", {}), "misspelt": 1}}
    pipeline = {"apiVersion": "krmkit.dev/v1", "kind": "Pipeline", "spec": {"steps": [misspelt]}}
    own, any_step = validator(CATALOG / function.name / "schema.json"), validator(CATALOG / "schema.json")
    for schema in (own, any_step):
        schema.validate(config)
        assert not schema.is_valid(misspelt)
    assert not any_step.is_valid(pipeline)


def test_the_schema_takes_every_example_and_other_tools_documents():
    schema = validator(CATALOG / "schema.json")
    paths = [*CATALOG.glob("*/examples/**/*.yaml"), *REPOSITORY.glob("examples/**/*.yaml")]
    documents = [document for path in paths for document in load_objects(path.read_text())]
    for document in documents:
        schema.validate(document)
    assert {each.get("kind") for each in documents} > {"Pipeline", *(function.kind for function in FUNCTIONS)}
    assert not schema.is_valid({"apiVersion": "krmkit.dev/v1", "kind": "InjectCidrs"})


def test_the_policys_schema_takes_the_example_and_refuses_a_misspelt_field():
    schema = validator(CATALOG / "decrypt-sops/policy.schema.json")
    text = (REPOSITORY / "integrations/argo-cd/sops-policy.yaml").read_text()
    schema.validate(yaml.safe_load(text))
    assert not schema.is_valid(yaml.safe_load(text.replace("ageKeyFiles", "ageKeyFile")))
