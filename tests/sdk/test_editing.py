"""The exact text that each kind of edit leaves."""

import dataclasses

import pytest
import yaml

from krm_sdk import KrmError, KubeObject
from tests.sdk.samples import TRICKY


def put(*path, value):
    return lambda item: item.set(*path, value=value)


def drop(*path):
    return lambda item: item.remove(*path)


def add(*path, value):
    return lambda item: item.append(*path, value=value)


EDITS = {
    "comment on a null parent": ("m: # note\nz: 1\n", put("m", "a", value="b"), "m: # note\n  a: b\nz: 1\n"),
    "explicit null parent": ("m: null # note\n", put("m", "a", value=1), "m: # note\n  a: 1\n"),
    "empty map": ("m: {}\n", put("m", "a", value=1), "m:\n  a: 1\n"),
    "non-ASCII before": ("é: 😀 # 日本\nb: old # c\n", put("b", value="new"), "é: 😀 # 日本\nb: new # c\n"),
    "quotes kept": ("a: '${X}'\nb: \"x\"\n", lambda o: o.update({("a",): "y", ("b",): "z"}), "a: 'y'\nb: \"z\"\n"),
    "same value": ("a:   0x10\n", put("a", value=16), "a:   0x10\n"),
    "never folded": ("a: 1\n", put("a", value="w " * 99 + "w"), "a: " + "w " * 99 + "w\n"),
    "literal": ("a: x # c\nb: 1\n", put("a", value="1\n2\n"), "a: | # c\n  1\n  2\nb: 1\n"),
    "literal would take a comment": ("a: x\n   # c\nb: 1\n", put("a", value="1\n2"), 'a: "1\\n2"\n   # c\nb: 1\n'),
    "after a block scalar": ("a: |\n  x\n\n# c\n", put("b", value=1), "a: |\n  x\nb: 1\n\n# c\n"),
    "after a kept block scalar": ("a: |+\n  x\n\n", put("b", value=1), "a: |+\n  x\n\nb: 1\n"),
    "inside a folded scalar": ("a: >\n  one\n  two\n", put("a", value="one too\n"), "a: >\n  one\n  too\n"),
    "flow map": ("m: { a: 1 } # c\n", put("m", "b", value="x:y"), 'm: { a: 1, b: "x:y" } # c\n'),
    "flow list with colons": ("l: [fd00::/56]\n", add("l", value="a"), "l: [fd00::/56, a]\n"),
    "spread flow list": ("l: [\n  a # c\n]\n", add("l", value="b"), "l: [\n  a, # c\n  b\n]\n"),
    "list indentation followed": ("l:\n  - a\n", put("n", value=["b"]), 'l:\n  - a\n"n":\n  - b\n'),
    "insert first": ("l:\n- a\n", lambda o: o.insert("l", 0, value={"k": 1}), "l:\n- k: 1\n- a\n"),
    "append creates": ("a: 1\n", add("l", value="x"), "a: 1\nl:\n- x\n"),
    "delete a first key": ("l:\n- a: 1\n  b: 2\n", drop("l", 0, "a"), "l:\n- b: 2\n"),
    "delete the last key": ("m: # c\n  a: 1\n", drop("m", "a"), "m: {} # c\n"),
    "delete takes its comments": ("a: 1\n\n# b\nb: 2\n  # b\n# c\nc: 3\n", drop("b"), "a: 1\n\n# c\nc: 3\n"),
    "delete keeps the header": ("# licence\na: 1\nb: 2\n", drop("a"), "# licence\nb: 2\n"),
    "delete before a tab": ("m:\n  a: 1\n   \t\n  b: 2\n", drop("m", "a"), "m:\n\n  b: 2\n"),
    "quotes before a tab": ("m:\n  a: 1\n   \t\n  b: 2\n", put("m", "a", value="2"), 'm:\n  a: "2"\n\n  b: 2\n'),
    "beside a key with a colon": ("m: {a: 1, b:}\n", put("m", "z", value=1), 'm: {a: 1, "b:", z: 1}\n'),
    "a key with a colon": ("m: {a: 1, b:}\n", put("m", "b:", value=1), "m: {a: 1, b:: 1}\n"),
    "over a key with a colon": ("m: {a: 1, b:}\n", put("m", value={"z": 1}), "m: {z: 1}\n"),
    "after an item with a colon": ("l: [fd00::, a ]\n", drop("l", 1), 'l: ["fd00::" ]\n'),
    "insert above a comment": ("l:\n# a\n- a\n", lambda o: o.insert("l", 0, value="z"), "l:\n- z\n# a\n- a\n"),
    "paired by name": (
        "l:\n- name: HOST\n  value: db # host\n- name: PORT\n  value: x # port\n",
        put("l", value=[{"name": "PORT", "value": "z"}]),
        "l:\n- name: PORT\n  value: z # port\n",
    ),
    "another name": ("l:\n- name: A\n  v: 1 # a\n", put("l", value=[{"name": "B", "v": 2}]), "l:\n- name: B\n  v: 2\n"),
    "changed in place": ("l:\n- a # 1\n- b # 2\n", put("l", value=["x", "b"]), "l:\n- x # 1\n- b # 2\n"),
    "one of two left": ("l:\n- a # 1\n- b # 2\n", put("l", value=["x"]), "l:\n- x\n"),
    "flags": ("l:\n- --a=1 # a\n- --b=1 # b\n", put("l", value=["--b=2", "--a=2"]), "l:\n- --b=2 # b\n- --a=2 # a\n"),
    "reordered": (
        "l:\n# z\n- z: 1.10\n- a: yes # a\n",
        put("l", value=[{"a": "yes"}, {"z": 1.1}]),
        "l:\n- a: yes # a\n# z\n- z: 1.10\n",
    ),
    "reordered in flow": ("l: [yes, 1.10]\n", put("l", value=[1.1, "new", "yes"]), "l: [1.10, new, yes]\n"),
    "reordered as views": ("l:\n- a # 1\n- no\n", lambda o: o.set("l", value=o.each("l")[::-1]), "l:\n- no\n- a # 1\n"),
    "delete in flow": ("l: [a, b, c]\n", drop("l", -1), "l: [a, b]\n"),
    "whole list": ("l:\n- a # 1\n- c # 3\n", put("l", value=["a", "b", "c"]), "l:\n- a # 1\n- b\n- c # 3\n"),
    "shifted list": ("l:\n- a # 1\n- b # 2\n- c # 3\n", put("l", value=[*"bcd"]), "l:\n- b # 2\n- c # 3\n- d\n"),
    "CRLF": ("m:\r\n  a: 1\r\n", put("m", "b", value=2), "m:\r\n  a: 1\r\n  b: 2\r\n"),
    "the anchor": ("a: &x {k: 0755}\nb: *x\n", put("a", "k", value=2), "a: &x {k: 2}\nb:\n  k: 0755\n"),
    "the alias": ("a: &x {k: yes}\nb: *x\n", put("b", "j", value=2), "a: &x {k: yes}\nb:\n  k: yes\n  j: 2\n"),
    "a merged key": ("a: &x {k: 1}\nb:\n  <<: *x\n", put("b", "k", value=2), "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n"),
    "line comment": ("a: | # c\n  x\n", lambda o: o.set_line_comment("a", comment="d"), "a: | # d\n  x\n"),
    "head comment": (
        "a: |\n  # text\nb: 1\n",
        lambda o: o.set_head_comment("b", comment="one\ntwo"),
        "a: |\n  # text\n# one\n# two\nb: 1\n",
    ),
    "embedded JSON": (
        'c: |\n    {\n       "a": 1,\n       "mtu": __MTU__\n    }\n',
        lambda o: o.embedded("c").set("b", value="x"),
        'c: |\n    {\n       "a": 1,\n       "mtu": __MTU__,\n       "b": "x"\n    }\n',
    ),
    "embedded YAML in quotes": (
        'c: "a: 1 # c\\nb:\\\n  \\ 2\\n"\n',
        lambda o: o.embedded("c").set("a", value=3),
        'c: "a: 3 # c\\nb:\\\n  \\ 2\\n"\n',
    ),
    "embedded base64": ("c: YTogMQo=\n", lambda o: o.embedded("c", base64=True).set("a", value=2), "c: YTogMgo=\n"),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_changes_only_its_own_text(name):
    before, edit, after = EDITS[name]
    item = KubeObject.parse(before)
    assert edit(item) == (before != after)
    assert item.to_yaml() == after


@pytest.mark.parametrize("text", ["yes", "y", "Off", "01234", "0o17", "1_0", "1e3", "1:20", "2024-01-02", "~", "=", ""])
def test_a_string_that_any_dialect_would_misread_is_quoted(text):
    assert KubeObject({"a": text}).to_yaml() == f'a: "{text}"\n'


def test_any_string_survives_as_key_and_value():
    value = {text: text for text in [*TRICKY, "k" * 2000, "é" * 600]}
    assert yaml.safe_load(KubeObject(value).to_yaml()) == value
    assert KubeObject(value).get() == value


def test_comments_are_read_back():
    item = KubeObject.parse("# top\nl: # list\n# one\n# two\n- a: 1 # first\n")
    assert (item.head_comment(), item.line_comment("l")) == ("top", "list")
    assert (item.head_comment("l", 0), item.line_comment("l", 0, "a")) == ("one\ntwo", "first")


def test_typed_values_go_in_and_out():
    @dataclasses.dataclass
    class Port:
        name: str
        port: int

    item = KubeObject({"spec": {"ports": [Port("web", 80)]}})
    assert item.to_yaml() == "spec:\n  ports:\n  - name: web\n    port: 80\n"
    assert item.decode(list[Port], "spec", "ports") == [Port("web", 80)]


def test_a_copy_is_edited_apart():
    item = KubeObject.parse("a: 1\nb: 1\n")
    twin = item.copy()
    twin["a"] = 2
    del item["b"]
    assert (item.get(), twin.get()) == ({"a": 1}, {"a": 2, "b": 1})


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (put("s", "k", value=1), "[error] X s: expected a map, found a string (f.yaml:2)"),
        (put("l", 3, value=1), "[error] X l: there is no item 3; append or insert one (f.yaml:3)"),
        (add("s", value=1), "[error] X s: expected a list, found a string (f.yaml:2)"),
        (lambda o: o.get_int("s"), "[error] X s: expected an integer, found a string (f.yaml:2)"),
        (lambda o: o["gone"], "[error] X gone: this field is required (f.yaml:1)"),
    ],
)
def test_a_wrong_edit_names_the_field_and_changes_nothing(edit, message):
    text = "kind: X\ns: secret\nl: [1]\n"
    item = KubeObject.parse(text, source="f.yaml")
    with pytest.raises(KrmError) as raised:
        edit(item)
    assert str(raised.value) == message
    assert item.to_yaml() == text


def test_a_failed_update_changes_nothing():
    item = KubeObject.parse("a: 1\nb: 2\n")
    with pytest.raises(KrmError):
        item.update({("a",): 5, ("b", "c"): 1})
    assert item.get() == {"a": 1, "b": 2}


def test_many_additions_share_one_parse(monkeypatch):
    from krm_sdk.yaml import editor

    item = KubeObject({"l": [{"a": 1}] * 50})
    parses = []
    monkeypatch.setattr(editor, "is_well_formed", lambda text: not parses.append(text))
    item.update({("l", index, "b"): 2 for index in range(50)})
    assert (item.get("l"), len(parses)) == ([{"a": 1, "b": 2}] * 50, 1)


def test_changing_a_copy_by_mistake_is_not_silent():
    item = KubeObject({"metadata": {"labels": {"a": "b"}}, "l": [1]})
    with pytest.raises(TypeError, match="edit the object by path"):
        item["metadata"]["name"] = "z"
    with pytest.raises(TypeError):
        item.labels["a"] = "c"
    with pytest.raises(TypeError):
        item["l"].append(2)


def test_lines_in_messages_stay_those_of_the_file():
    item = KubeObject.parse("a:\n  b: 1\nc:\n  d: 1\n", source="f")
    item.set("a", "more", value=["x", "y"])
    assert item.at("c", "d").location.line == 4


def test_an_edit_that_only_the_full_parse_refuses_changes_nothing():
    text = "{a: " + "[" * 199 + "]" * 199 + "}\n"
    item = KubeObject.parse(text)
    with pytest.raises(KrmError, match="limit of 200 levels"):
        item.append("a", *[0] * 198, value=[[]])
    assert item.to_yaml() == text


def test_a_path_may_hold_tuples_and_nothing_else():
    item = KubeObject.parse("kind: A\nspec: {a: 1}\n")
    item.kind = "B"
    item.at("spec").update({"b": 2, ("c", "d"): 3})
    assert (item.kind, item.get(("spec", "a")), item.get("spec", ("c", "d")), item["spec", "b"]) == ("B", 1, 3, 2)
    for default in ({}, None, False, 1.5):
        with pytest.raises(TypeError, match="give a default as default="):
            item.get("status", default)
