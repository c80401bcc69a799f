"""Fields by path, and the walk over them all."""

import random

import pytest

from krm_sdk import FieldPath, KrmError, KubeObject

POD = """\
kind: Pod
spec:
  containers:
  - name: app # kept
    args: [--a, 1.10]
    env: [{name: A, value: x}]
  - name: side
    config: '{"subnets": ["a", "b"]}'
  - plain
"""


@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("spec.containers.*.name", ["app", "side"]),
        (".spec.containers.1.name", ["side"]),
        ("spec.containers.[name=app].env.[name=A].value", ["x"]),
        ("spec.containers.0.args.[=1.10]", [1.1]),
        ("spec.containers.[name=side].config.subnets.*", ["a", "b"]),
        ("spec.containers.[name=gone].name", []),
        ("kind.[name=a]", []),
    ],
)
def test_a_path_finds_its_fields(path, values):
    assert [view.get() for view in KubeObject.parse(POD).find(path)] == values


def test_only_what_leads_to_a_field_is_created():
    item = KubeObject.parse(POD)
    assert item.find("spec.containers.[name=new].args.0", create=True) == []
    assert item.to_yaml() == POD
    (value,) = item.find("spec.containers.[name=app].env.[name=B].value", create=True)
    value.set(value="z")
    assert item.to_yaml() == POD.replace("x}]", "x}, {name: B, value: z}]")


def test_a_secrets_data_is_entered_through_base64_and_never_quoted():
    item = KubeObject.parse("kind: Secret\ndata: {a: azogdgo=}\nstringData: {b: '{hush: 1, hush: 2}'}\n")
    assert [(view.field_path, view.get()) for view in item.find("data.a.k")] == [(("data", "a", "k"), "v")]
    assert [view.get() for view in item.embedded("data", "a", base64=True).find("k")] == ["v"]
    with pytest.raises(KrmError, match=r"^\[error\] Secret stringData.b: expected JSON or YAML; correct it$"):
        item.find("stringData.b.k")


def test_any_key_and_match_can_be_spelt():
    rng = random.Random(1)
    for _ in range(300):
        key, value = ("a" + "".join(rng.choices("ab1-_/.é*: ", k=rng.randint(1, 5))) for _ in range(2))
        item = KubeObject({"m": {key: 1}, "l": [{key: "other"}, {key: value}, value]})
        paths = ["m." + key.replace(".", r"\."), f"m.[{key}]", f"l.[{key}={value}]", f"l.[={value}]"]
        found = [view.field_path for path in paths for view in item.find(FieldPath(path))]
        assert found == [("m", key), ("m", key), ("l", 1), ("l", 2)]


@pytest.mark.parametrize(("path", "message"), [("a..b", "at character 3"), ("a." * 5000 + "a", "limit of 200")])
def test_what_is_no_path_is_refused(path, message):
    with pytest.raises(KrmError, match=message):
        FieldPath(path)


def test_a_walk_visits_maps_and_lists_with_their_comments():
    item = KubeObject.parse("l: # list\n- a: 1 # one\nm: {}\n")
    assert [(view.field_path, view.is_list(), view.is_map(), view.line_comment()) for view in item.walk()] == [
        (("l",), True, False, "list"),
        (("l", 0), False, True, "one"),
        (("l", 0, "a"), False, False, "one"),
        (("m",), False, True, ""),
    ]
