"""The user's own addons, and the paths that lead into them."""

import base64
import json
import random

import pytest

from tests.inject_cidrs.harness import (
    DNS6,
    DUAL,
    DUAL6,
    POD4,
    POD6,
    SVC4,
    SVC6,
    V4,
    capi,
    config_map,
    encoded,
    flannel,
    inject,
    obj,
    refusal,
    workload,
)

CONTAINER = "spec.template.spec.containers.[name=main]"


def target(value="pods", **fields):
    return {"targets": [{"select": {"name": "mine"}, "value": value, **fields}]}


def mine(**spec):
    return obj("example.com/v1", "Thing", "mine", spec=spec)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("pods", f"{POD6},{POD4}"),
        ("pods.ipv4", POD4),
        ("pods.primary", POD6),
        ("services.ipv6", SVC6),
        ("services", f"{SVC6},{SVC4}"),
        ("nodes", "10.250.0.0/16"),
        ("dnsAddress", DNS6),
        ("apiAddress", "fd00:10:128::1"),
        ("serviceDomain", "cluster.local"),
        ("endpoint", "https://api.example.com:8443"),
        ("endpoint.host", "api.example.com"),
        ("endpoint.port", "8443"),
        ("name", "c1"),
        ("version", "1.30"),
    ],
)
def test_each_value_is_the_clusters(value, expected):
    cluster = capi()
    cluster["spec"]["topology"] = {"version": "1.30"}
    outcome = inject([cluster, mine(x="")], DUAL6.spec | target(value, fieldPath="spec.x"), nodes=["10.250.0.0/16"])
    assert outcome.changes == {"x": expected}


@pytest.mark.parametrize(
    ("before", "fields", "after"),
    [
        ({"a": ["x", "y"]}, {"fieldPath": "spec.a.1"}, {"a": ["x", POD4]}),
        ({"a": ["x", "y.z"]}, {"fieldPath": "spec.a.[=y.z]"}, {"a": ["x", POD4]}),
        ({"a": [{"b": 1}, {"b": 2}]}, {"fieldPath": ".spec.a.*.b"}, {"a": [{"b": POD4}, {"b": POD4}]}),
        (
            {"a": [{"n": 1, "b": 0}, {"n": 12, "b": 0}]},
            {"fieldPath": "spec.a.[n=1].b"},
            {"a": [{"n": 1, "b": POD4}, {"n": 12, "b": 0}]},
        ),
        ({"a": [{"b": "old"}]}, {"fieldPath": "spec.a.[b=old].b", "create": True}, {"a": [{"b": POD4}]}),
        ({"a.b/c": None}, {"fieldPath": "spec.[a.b/c]"}, {"a.b/c": POD4}),
        ({"a": ["x"]}, {"fieldPath": "spec.a"}, {"a": [POD4]}),
        ({"a": 1}, {"fieldPath": "spec.a", "value": "endpoint.port"}, {"a": 8443}),
        ({}, {"fieldPath": "spec.a.b", "create": True, "asList": True}, {"a": {"b": [POD4]}}),
        ({}, {"fieldPath": "spec.a.[name=N].value", "create": True}, {"a": [{"name": "N", "value": POD4}]}),
        ({"c.json": '{ "a":"x" }'}, {"fieldPath": r"spec.c\.json.a"}, {"c.json": f'{{ "a":"{POD4}" }}'}),
        ({"c": "a: x # note\n"}, {"fieldPath": "spec.c.a"}, {"c": f"a: {POD4} # note\n"}),
    ],
)
def test_a_path_reaches_its_fields_and_only_once(before, fields, after):
    first = inject([mine(**before)], V4.spec | target(**fields))
    assert first.objects[0]["spec"] == after
    second = inject(first.text, V4.spec | target(**fields))
    assert (second.text, second.results) == (first.text, [])


def test_flags_are_set_joined_and_created():
    app = workload("app", name="mine", args=["--pods=x"])
    assert inject([app], DUAL.spec | target(flag="--pods", separator=" ")).changes == {"--pods": f"{POD4} {POD6}"}
    assert inject([app], V4.spec | target("services", flag="svc", create=True)).changes == {"--svc": SVC4}
    app["spec"]["template"]["spec"]["containers"].append({"name": "side", "image": "side"})
    assert "name one in the target's container" in refusal([app], V4.spec | target(flag="new", create=True))
    (result,) = inject([app], V4.spec | target(flag="pods", create=True, container="side")).results
    assert result.location.field.endswith("containers[1].args[0]")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"fieldPath": "spec.x", "select": {"name": "other"}}, "spec.targets[0].select: no object matches name=other"),
        ({"fieldPath": "spec.typo"}, "it has no field spec.typo"),
        ({"fieldPath": "spec.x.deeper", "create": True}, "it has no field spec.x.deeper"),
        ({"flag": "pods"}, "no container with --pods"),
        ({"fieldPath": "spec"}, "would wipe out"),
        ({"fieldPath": "spec.x[0]"}, "cannot read this path at character 7"),
        ({"fieldPath": "spec.x", "value": "pods.ipv6"}, "the cluster has no IPv6 range for pods"),
        ({"fieldPath": "spec.x", "value": "nodes"}, "needs the cluster's node range"),
        ({"fieldPath": "spec.x", "value": "version"}, "no definition states the version"),
        ({"fieldPath": "spec.x", "flag": "x"}, "give either fieldPath or flag"),
        ({"fieldPath": "spec.x", "select": {}}, "select is empty"),
    ],
)
def test_a_target_that_cannot_be_met_is_an_error(fields, message):
    assert message in refusal([mine(x="text")], V4.spec | target(**fields))


def test_a_config_maps_entry_never_becomes_a_map():
    assert "it has no field" in refusal(
        [config_map("mine", {})], V4.spec | target(fieldPath="data.[a.json].x", create=True)
    )


def test_an_object_can_opt_out_of_a_target():
    thing = obj("v1", "ConfigMap", "mine", meta={"annotations": {"krmkit.dev/inject-cidrs": "skip"}}, data={"x": ""})
    assert inject([thing], V4.spec | target(fieldPath="data.x")).results == []


def test_a_secrets_data_is_encoded_and_its_old_value_is_not_shown():
    secret = obj("v1", "Secret", "mine", data={"a": encoded("hunter2"), "b.json": encoded('{"x": "hunter2", "y": 1}')})
    targets = [*target(fieldPath="data.a")["targets"], *target(fieldPath="data.[b.json].x")["targets"]]
    outcome = inject([secret], V4.spec, targets=targets)
    data = {key: base64.b64decode(text).decode() for key, text in outcome.objects[0]["data"].items()}
    assert (data["a"], json.loads(data["b.json"])) == (POD4, {"x": POD4, "y": 1})
    assert len(outcome.results) == 2
    assert "hunter2" not in repr(outcome.results) and secret["data"]["a"] not in repr(outcome.results)


@pytest.mark.parametrize(
    ("objects", "path"),
    [
        ([workload("kindnetd", name="mine")], f"{CONTAINER}.env.[name=POD_SUBNET].value"),
        (
            [config_map("mine", flannel()[0]["data"]), workload("flannel", mounts="mine")],
            r"data.net-conf\.json.Network",
        ),
    ],
)
def test_a_target_overrules_an_addon_and_check_mode_accepts_the_result(objects, path):
    spec = V4.spec | target("services", fieldPath=path)
    first = inject(objects, spec)
    assert list(first.changes.values()) == [SVC4]
    gate = inject(first.text, spec, mode="check")
    assert (gate.text, gate.results) == (first.text, [])


def test_any_text_is_a_path_or_a_clear_error():
    rng = random.Random(2)
    pieces = ["spec", "a", "c", ".", ".", ".", "[", "]", "=", "\\", "*", "0", "-1", "²", "[n=1]", "\n", "9" * 5000]
    thing = mine(a=[{"n": 1, "c": "a: [x]"}, "x", None], c='{"a": 1}')
    outcomes = set()
    for _ in range(250):
        path = "spec." + "".join(rng.choices(pieces, k=rng.randint(1, 5)))
        outcome = inject([thing], V4.spec | target(fieldPath=path, create=rng.random() < 0.5))
        outcomes.add(bool(outcome.errors))
        assert outcome.text == outcome.before if outcome.errors else POD4 in str(outcome.objects), path
    assert outcomes == {True, False}
