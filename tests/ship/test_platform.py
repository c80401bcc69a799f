"""The worked example, which uses every function on one cluster."""

import base64
import json

import pytest
import yaml

from krmkit.steps.engine.registry import FUNCTIONS
from tests.rigs.apiserver import load_objects
from tests.rigs.tools import REPOSITORY, run
from tests.ship import samples
from tests.ship.expected import assert_expected
from tests.ship.harness import copy_of, key_of
from tests.ship.pages import follow

PLATFORM = REPOSITORY / "examples/platform"
TOKEN = "not-a-real-token"


@pytest.fixture(scope="module")
def rendered():
    return run("krmkit", "render", ".", cwd=PLATFORM, env=key_of(PLATFORM))


def delivered(output):
    """What the ClusterResourceSets carry to the workload cluster."""
    texts = []
    for resource_set in (obj for obj in load_objects(output) if obj["kind"] == "ClusterResourceSet"):
        for reference in resource_set["spec"]["resources"]:
            (text,) = samples.only(output, reference["kind"], reference["name"])["data"].values()
            texts.append(base64.b64decode(text).decode() if reference["kind"] == "Secret" else text)
    return "\n---\n".join(texts)


def test_the_output_is_as_expected(rendered, snapshot):
    messages = "".join(f"# {line}\n" for line in rendered.stderr.splitlines())
    assert_expected(messages + rendered.stdout, PLATFORM / ".expected/output.yaml", snapshot)


def test_each_step_leaves_its_mark(rendered):
    steps = yaml.safe_load((PLATFORM / "krmkit.yaml").read_text())["spec"]["steps"]
    assert {step["kind"] for step in steps} == {function.kind for function in FUNCTIONS}
    workload = delivered(rendered.stdout)
    assert samples.only(workload, "Secret")["stringData"] == {"token": TOKEN}
    assert json.loads(samples.only(workload, "ConfigMap")["data"]["net-conf.json"])["Network"] == "10.32.0.0/14"
    assert samples.only(workload, "Service")["spec"]["clusterIP"] == "10.128.0.10"
    assert samples.bound_users(workload) == ["actions-oidc:repo:example/infra:ref:refs/heads/main", "admin@example.com"]
    client = samples.only(rendered.stdout, "Certificate", "controller-manager")
    assert client["spec"]["issuerRef"]["name"] == "control-plane-signer"


def test_no_binding_reaches_the_management_cluster(rendered):
    assert not [obj for obj in load_objects(rendered.stdout) if obj["kind"].endswith("RoleBinding")]


def test_an_api_server_accepts_the_output(rendered, crd_apiserver):
    crd_apiserver.validate(load_objects(rendered.stdout))


def test_without_the_split_the_check_fails(tmp_path):
    folder = copy_of(PLATFORM, tmp_path)
    pipeline = yaml.safe_load((folder / "krmkit.yaml").read_text())
    pipeline["spec"]["steps"] = [step for step in pipeline["spec"]["steps"] if step["kind"] != "SplitTrust"]
    (folder / "krmkit.yaml").write_text(yaml.dump(pipeline))
    done = run("krmkit", "render", ".", cwd=folder, env=key_of(folder), check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "[error] Certificate/c1/controller-manager" in done.stderr


def test_the_pages_commands_work(rendered):
    output, diff, graph = follow("examples/platform/README.md", PLATFORM)
    assert output == rendered.stdout
    assert "10.128.0.10" in diff
    (packed,) = samples.only(output, "Secret")["data"].values()
    assert TOKEN not in diff
    assert packed[:40] not in diff
    assert graph.count("flowchart") == 2
