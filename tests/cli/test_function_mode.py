import json

import msgspec
import pytest
import yaml

from krm_sdk import KubeObject, ResourceList, parse_objects
from krmkit.steps import inject_cidrs
from krmkit.steps.engine.registry import FUNCTIONS
from tests.cli.samples import FLANNEL, cluster, step
from tests.rigs.tools import run


def resource_list(config=None):
    return ResourceList(parse_objects(FLANNEL + cluster()), config and KubeObject.parse(config)).to_yaml()


def network(output):
    return json.loads(yaml.safe_load(output)["items"][0]["data"]["net-conf.json"])["Network"]


def test_the_configs_kind_picks_the_function(krmkit):
    given = resource_list(step("InjectCIDRs"))
    done = krmkit(stdin=given)
    assert done.status == 0
    assert done.out.startswith(given.replace("10.244.0.0/16", "10.32.0.0/14"))


@pytest.mark.parametrize(
    ("config", "wanted"),
    [(None, "10.32.0.0/14"), ("apiVersion: v1\nkind: ConfigMap\ndata: {pods: 10.8.0.0/16}\n", "10.8.0.0/16")],
)
def test_a_named_function_takes_a_config_map_or_nothing(krmkit, config, wanted):
    assert network(krmkit("inject-cidrs", stdin=resource_list(config)).out) == wanted


def test_json_in_gives_block_yaml_out(krmkit):
    done = krmkit(stdin=json.dumps(yaml.safe_load(resource_list(step("InjectCIDRs")))))
    assert done.out.startswith("apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n- {")
    assert network(done.out) == "10.32.0.0/14"


def test_a_pipeline_that_fails_late_returns_the_input(krmkit):
    steps = "{steps: [{kind: InjectCIDRs}, {kind: ExpandAdmins, spec: {administrators: ['*']}}]}"
    given = resource_list(step("Pipeline", steps))
    done = krmkit(stdin=given)
    assert done.status == 1
    assert done.out.startswith(given)
    assert "[error] Pipeline/s spec.steps[1].spec.administrators[0]" in done.err


def test_every_step_of_a_pipeline_is_checked_before_any_runs(krmkit):
    steps = "{steps: [{kind: InjectCIDRs, spec: {pod: []}}, {kind: Nope}]}"
    errors = krmkit(stdin=resource_list(step("Pipeline", steps))).err.splitlines()
    assert errors[0] == "[error] Pipeline/s spec.steps[0].spec.pod: unknown field; did you mean pods?"
    assert errors[1].startswith("[error] Pipeline/s spec.steps[1].kind: expected one of InjectCIDRs")


def test_two_steps_of_one_name_cannot_prune_each_other(krmkit):
    one = "{kind: ExpandAdmins, spec: {administrators: [a@example.com]}}"
    done = krmkit(stdin=resource_list(step("Pipeline", f"{{steps: [{one}, {one}]}}")))
    assert done.status == 1
    assert "metadata.name" in done.err


@pytest.mark.parametrize(
    ("argv", "config", "message"),
    [
        ([], None, "does not say which function to run"),
        (["expand-admins"], step("InjectCIDRs"), "expand-admins takes the kind ExpandAdmins"),
        ([], step("InjectCIDRs").replace("/v1", "/v2"), "apiVersion: expected krmkit.dev/v1"),
    ],
)
def test_a_config_that_does_not_fit_fails_with_the_items_intact(krmkit, argv, config, message):
    done = krmkit(*argv, stdin=resource_list(config))
    assert (done.status, len(yaml.safe_load(done.out)["items"])) == (1, 3)
    assert message in done.err


def test_empty_input_fails_since_kpt_would_delete_every_file(krmkit):
    done = krmkit(stdin="")
    assert (done.status, done.out) == (1, "")


def test_a_fault_of_ours_shows_no_traceback_and_no_value(krmkit, monkeypatch):
    broken = msgspec.structs.replace(inject_cidrs.IMPLEMENTATION, runner=lambda *_: int("hunter2"))
    monkeypatch.setattr(inject_cidrs, "IMPLEMENTATION", broken)
    done = krmkit(stdin=resource_list(step("InjectCIDRs")))
    assert done.status == 1
    assert done.err.startswith("[error] internal error: ValueError in ")
    assert "hunter2" not in done.err + done.out


@pytest.mark.parametrize("argv", [["rendr"], ["list", "x"], ["render"], ["render", "x", "--shard", "1/2"]])
def test_wrong_usage_exits_with_2(krmkit, argv):
    done = krmkit(*argv)
    assert (done.status, done.out) == (2, "")
    assert "krmkit" in done.err


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.name)
def test_each_function_is_listed_and_explains_itself(krmkit, function):
    from krmkit.steps.engine.declarations import read_steps

    assert f"{function.name:<15}{function.kind}" in krmkit("list").out
    example = krmkit(function.name, "--help").out.partition("MANIFESTS`\n\n")[2]
    assert [task.function for task in read_steps([(KubeObject.parse(example), "")])] == [function]
    assert "## FunctionConfig" in krmkit(function.name, "--doc").out


def test_the_example_in_the_help_works(tmp_path):
    example = run("krmkit", "--help").stdout.partition("example:\n")[2]
    binding = yaml.safe_load(run("bash", "-ec", example, cwd=tmp_path).stdout)
    assert (binding["roleRef"]["name"], binding["subjects"][0]["name"]) == ("cluster-admin", "admin@example.com")


def test_a_run_imports_no_other_function():
    done = run("krmkit", stdin=resource_list(step("InjectCIDRs")), env={"PYTHONVERBOSE": "1"})
    imported = {line.split("'")[1] for line in done.stderr.splitlines() if line.startswith("import '")}
    assert "krmkit.steps.inject_cidrs" in imported
    assert not imported & {
        "krmkit.steps.decrypt_sops",
        "krmkit.steps.expand_admins",
        "cryptography",
        "argparse",
        "subprocess",
    }
