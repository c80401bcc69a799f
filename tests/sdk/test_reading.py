"""What the SDK reads, and what it refuses."""

import json
import warnings

import pytest
import yaml

from krm_sdk import KrmError, KubeObject, ResourceList, dump_objects, parse_objects
from tests.rigs.tools import run
from tests.rigs.upstream import upstream, upstream_names

HEAD = "apiVersion: v1\nkind: Thing\nmetadata:\n  name: a\n"
LIST = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\n"


@pytest.mark.parametrize("name", upstream_names("corpus/**/*.yaml", "crds/*.yaml"))
def test_upstream_files_pass_through_unchanged(name):
    text = upstream(name).read_bytes().decode()
    items = parse_objects(text)
    wanted = [each for each in yaml.load_all(text, yaml.CBaseLoader) if each]
    if wanted[0].get("kind") == "List":
        wanted = wanted[0]["items"]
    else:
        assert dump_objects(items) == text
    wrapped = ResourceList(items).to_yaml()
    assert yaml.load(wrapped, yaml.CBaseLoader)["items"] == wanted
    assert ResourceList.parse(wrapped).to_yaml() == wrapped


AWKWARD = """\
spec:
  colons: [fd00:10::/56, system:masters, "a":1, fd00::]
  image: {image: nginx:1.27, tabbed:\tx}
  first: &a {k: 1}
  again: &a {k: 2}
  alias: *a
  merged: {<<: *a, j: 3}
  equals: =
  words: [yes, on, y, Null, TRUE]
  numbers: [0755, 0o17, 0x1F, 1_000, 1e3, 1.10, 1:20, 08]
  tagged: !!str 5
  ? explicit
  : value
  fake: "a
kind: Secret
b"
"""


def test_awkward_yaml_means_what_kustomize_takes_it_to_mean(tmp_path):
    (tmp_path / "a.yaml").write_text(HEAD + AWKWARD)
    (tmp_path / "kustomization.yaml").write_text("resources: [a.yaml]\n")
    theirs = yaml.safe_load(run("kustomize", "build", tmp_path).stdout.replace(": =\n", ': "="\n'))
    item = KubeObject.parse(HEAD + AWKWARD)
    assert item.kind == "Thing"
    assert item.get("spec", "colons") == ["fd00:10::/56", "system:masters", {"a": 1}, "fd00::"]
    assert item.get() == theirs


def test_json_escapes_beyond_the_basic_plane_are_joined():
    assert KubeObject.parse(json.dumps({"a": "😀"})).get("a") == "😀"


def test_an_item_is_not_cut_at_a_dash_inside_a_string():
    resources = ResourceList.parse(LIST + 'items:\n- a: "x\n- b: y"\n- c: 1\n')
    assert [item.get() for item in resources.items] == [{"a": "x - b: y"}, {"c": 1}]


def test_an_alias_may_reach_into_another_item():
    resources = ResourceList.parse(LIST + "items:\n- a: &x {k: 1}\n- b: *x\nfunctionConfig:\n  c: *x\n")
    resources.items[0]["a", "k"] = 2
    output = yaml.safe_load(resources.to_yaml())
    assert (output["items"], output["functionConfig"]) == ([{"a": {"k": 2}}, {"b": {"k": 1}}], {"c": {"k": 1}})


def test_only_lists_of_objects_are_unwrapped():
    items = parse_objects("kind: AccessWhiteList\nitems: [{kind: A}]\n---\nkind: List\nitems:\n  - kind: B\n")
    assert [item.kind for item in items] == ["AccessWhiteList", "B"]
    assert dump_objects(parse_objects("# head\nkind: SecretList\nitems:\n- kind: Secret\n")) == "# head\nkind: Secret\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "spec:\n  a: [1\n", "f:6: not valid YAML: did not find expected ',' or ']'"),
        (HEAD + "spec\n", "f:5: not valid YAML: could not find expected ':'"),
        (HEAD + 'spec: "cut of', "f:5: not valid YAML: found unexpected end of stream"),
        (HEAD + "spec:\n\ta: 1\n", "indent with spaces, not tabs"),
        (HEAD + "---\n" + HEAD + "spec: *gone\n", "f:10: an alias has no anchor"),
        (HEAD + "spec: &a [*a]\n", "f:5: an alias stands inside its own anchor"),
        (HEAD + "spec:\n  a: {{ .Values.a }}\n", "f:6: an unrendered template"),
        (HEAD + "{{- if .Values.a }}\nspec: 1\n{{- end }}\n", "f:5: an unrendered template"),
        ("a:\xa01\nb: 2\n", "has a no-break space"),
        (HEAD + "spec:\n    {{ toYaml .Values.a | nindent 4 }}\n", "f:6: an unrendered template"),
        (HEAD + "spec:\n  {{ .Values.key }}: a\n", "f:6: an unrendered template"),
        (HEAD + "spec: [{{ .Values.a }}]\n", "f:5: an unrendered template"),
        (HEAD + "kind: Other\n", "f:5: the key 'kind' appears twice"),
        (HEAD + "spec: \x00\n", "f:5: not valid YAML: control characters"),
        (HEAD + "---\n- a\n", "f:6: expected a Kubernetes object, found a list"),
        ((HEAD + "spec: caf\xe9\n").encode("latin-1"), "f:5: the text is not valid UTF-8"),
    ],
)
def test_broken_text_is_refused_with_its_file_and_line(text, message):
    with pytest.raises(KrmError) as raised:
        parse_objects(text, source="f")
    assert message in str(raised.value)


def test_a_duplicate_key_is_an_error_only_where_it_is_read():
    item = KubeObject.parse(HEAD + "spec:\n  a: 1\n  a: 2\n", source="f")
    assert item.name == "a"
    with pytest.raises(KrmError, match=r"the key 'a' appears twice; remove one \(f:7\)"):
        item.get("spec", "a")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no input"),
        (HEAD, "found kind Thing"),
        (LIST + "Items:\n- kind: A\n", "objects go under items"),
        (LIST + "items: 3\n", "expected a list, found an integer"),
        (LIST + "items:\n- a\n", "<stdin>:4"),
        (LIST + "items:\n- a: 1\nitems:\n- b: 1\n", "'items' appears twice"),
        (LIST + "items:\n- a: 1\n- b: [\n- c: 1\n", "not valid YAML"),
        (LIST + "---\n" + LIST, "found 2 YAML documents"),
    ],
)
def test_what_is_no_resource_list_is_refused(text, message):
    with pytest.raises(KrmError) as raised:
        ResourceList.parse(text)
    assert message in str(raised.value)


def test_the_limit_on_nesting_is_exact():
    def nested(levels):
        return "a: " + "[" * (levels - 1) + "]" * (levels - 1) + "\n"

    item = KubeObject.parse(nested(200))
    assert json.dumps(item.get()).count("[") == 199
    assert KubeObject(item.get()).get() == item.get()
    with pytest.raises(KrmError, match="limit of 200 levels"):
        KubeObject.parse(nested(201))


def test_may_contain_sees_through_escapes_and_folds():
    assert not KubeObject.parse("a: calico\n").may_contain("flannel")
    assert KubeObject.parse('a: "fl\\x61nnel"\n').may_contain("flannel")
    assert KubeObject.parse('a: "flan\\\n  nel"\n').may_contain("flannel")
    assert KubeObject.parse("a: two\n  words\n").may_contain("two words")


@pytest.mark.parametrize("header", ["|", "|+ # c", ">", "|-"])
def test_a_block_scalar_at_the_end_of_a_file_gets_no_line_break(header, tmp_path):
    text = f"{HEAD}data:\n  token: {header}\n    abc"
    (tmp_path / "a.yaml").write_text(text)
    (tmp_path / "kustomization.yaml").write_text("resources: [a.yaml]\n")
    item = KubeObject.parse(text)
    assert item.get("data") == yaml.safe_load(run("kustomize", "build", tmp_path).stdout)["data"] == {"token": "abc"}
    assert dump_objects([item]) == text
    assert [value["data"] for value in yaml.safe_load_all(dump_objects([item, item]))] == [{"token": "abc"}] * 2
    item["data", "token"] = "abc\n"
    assert yaml.safe_load(dump_objects([item]))["data"] == {"token": "abc\n"}


@pytest.mark.parametrize("getter", ["get", "get_int", "get_float"])
def test_a_number_after_a_key_that_holds_no_list_is_warned_of(getter):
    item = KubeObject({"ports": [80]})
    with pytest.warns(UserWarning, match="write default=1 for a default") as caught:
        assert getattr(item, getter)("replicas", 1) is None
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        assert getattr(item, getter)("replicas", default=1) == 1
        assert item.at("args", 1).get() is None
        assert [getattr(item, getter)("ports", index) for index in (0, 1)] == [80, None]
