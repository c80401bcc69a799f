"""Values that are copied keep their spelling and comments; and documents that are no Kubernetes object."""

import json
import re
from random import Random

import pytest

from krm_sdk import Config, Document, KrmError, KubeObject, Raw, decode_text, dump_objects, parse_documents
from tests.sdk.samples import Writer, canonical, load, paths_in, value_at

VALUES = """\
# about the values
values: # note
  on: no # a switch

  # the mode
  mode: 0755
  version: 1.10
  quoted: 'no'
  list: [yes, 1e3]
  script: >
    folded
    text
  # last word
"""


def test_a_view_is_copied_with_its_spelling_and_comments():
    values = KubeObject.parse(VALUES).at("values")
    assert KubeObject({"values": values}).to_yaml() == VALUES
    item = KubeObject.parse("spec:\n  values: {old: 1}\n")
    assert (item.set("spec", "values", value=values), item.set("spec", "values", value=values)) == (True, False)
    assert item.to_yaml() == "spec:\n" + re.sub(r"(?m)^(?=.)", "  ", VALUES)


def test_a_tagged_block_scalar_takes_no_comment_into_its_value():
    item = KubeObject.parse("a: x # old\n")
    item.set("a", value=Document.parse("k: !!binary |\n  aGk=\n").at("k"))
    assert item.to_yaml() == "a: !!binary | # old\n  aGk=\n"


def test_json_gets_what_helm_would_have_read():
    item = KubeObject.parse('{"a": []}\n')
    item.append("a", value=KubeObject.parse(VALUES).at("values"))
    assert '"on": false, "mode": 493, "version": 1.10, "quoted": "no", "list": [true, 1e3]' in item.to_yaml()
    assert json.loads(item.to_yaml())["a"][0]["script"] == "folded text\n"


@pytest.mark.parametrize("anchors", [False, True], ids=["plain", "anchors"])
def test_any_node_can_be_copied_to_any_place(anchors):
    for seed in range(200):
        random = Random(seed)
        texts = [Writer(random, anchors=anchors).document() for _ in range(2)]
        (source, target), (values, model) = map(KubeObject.parse, texts), map(load, texts)
        origin, place = random.choice(list(paths_in(values))), random.choice(list(paths_in(model))[1:])
        view, value = source.at(*origin), value_at(values, origin)
        parent = value_at(model, place[:-1])
        if isinstance(parent, list) and seed % 2:
            target.insert(*place, value=view)
            parent.insert(place[-1], value)
        else:
            target.set(*place, value=view)
            parent[place[-1]] = value
        assert canonical(load(target.to_yaml())) == canonical(model), (seed, origin, place, *texts)
        assert anchors or not target.set(*place, value=view), seed
        assert canonical(load(KubeObject({"l": [view]}).to_yaml())) == canonical({"l": [value]}), seed


def test_a_scalars_text_and_style_are_read_and_written():
    item = KubeObject.parse("a: 1.10 # c\nb: '2'\nc: !!binary aGk=\nd: [x]\n")
    assert (item.get_text("a"), item.style("b"), item.tag("c"), item.tag("a")) == ("1.10", "single", "!!binary", None)
    assert not item.set_text("b", text="2")
    for key, text in [("a", "0755"), ("b", "3"), ("e", "a: b")]:
        item.set_text(key, text=text)
    item.set_text("d", 0, text="x,y")
    item.set_text("f", text="one", style="literal")
    item.set("c", value=Raw("|\n    four"))
    assert item.to_yaml() == """a: 0755 # c\nb: '3'\nc: |\n    four\nd: ["x,y"]\ne: "a: b"\nf: |-\n  one\n"""
    with pytest.raises(KrmError, match="expected one value"):
        Raw("a\nother: b")


def test_booleans_are_read_as_kubectl_reads_them():
    class Settings(Config, frozen=True):
        flags: dict[str, bool | None]
        word: str

    item = KubeObject.parse("flags: {a: yes, b: Off, c: true}\nword: y\n")
    assert [item.get_bool("flags", key) for key in "abc"] == [True, False, True]
    assert item.decode(Settings) == Settings({"a": True, "b": False, "c": True}, "y")
    assert item.get("flags", "a") == "yes"
    with pytest.raises(KrmError, match="expected true or false"):
        KubeObject.parse("a: 'yes'").get_bool("a")


def test_any_document_is_edited_in_place_and_knows_its_lines():
    text = "- a: 1 # c\n---\nkind: List\nitems: [1]\n"
    first, second = parse_documents(text.encode("utf-16"), source="f")
    first[0, "a"] = 2
    assert dump_objects([first, second]) == text.replace("1 #", "2 #")
    with pytest.raises(KrmError, match=r"items\[0\]: expected a string, found an integer \(f:4\)"):
        second.get_str("items", 0)
    empty = Document.parse("# nothing yet")
    empty["a"] = 1
    assert dump_objects([empty]) == "# nothing yet\na: 1\n"


def test_spans_and_comments_are_the_parsers():
    item = KubeObject.parse("#drop\na: | #drop\n  #drop\nb: ['#drop', {}] #keep\n")
    assert [item.to_yaml()[slice(*span)] for span in item.spans().values()] == ["| #drop\n  #drop", "'#drop'", "{}"]
    item.replace_comments(lambda text: None if text == "drop" else text.upper())
    assert item.to_yaml() == "a: |\n  #drop\nb: ['#drop', {}] #KEEP\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_bytes_become_text(encoding):
    assert decode_text("a: é\r\n".encode(encoding)) == "a: é\r\n"


@pytest.mark.parametrize("character", "\x7f\x85\x9f\u2028\u2029\uffff")
def test_json_keeps_characters_that_yaml_would_not(character):
    text = json.dumps({"kind": "A", "k": f"a {character} b"}, ensure_ascii=False)
    assert KubeObject.parse(text).get("k") == KubeObject({"e": text}).embedded("e").get("k") == f"a {character} b"


@pytest.mark.parametrize("text", ["'a\n  b'", "a\n  b"])
@pytest.mark.parametrize("wrap", [lambda value: [value], lambda value: {"k": [value]}, lambda value: {"k": value}])
def test_the_comment_of_an_item_stays_out_of_a_folded_scalar_that_is_copied_there(text, wrap):
    item = KubeObject.parse("l:\n- old # note\n")
    item["l", 0] = wrap(Raw(text))
    assert (item["l", 0], item.line_comment("l", 0)) == (wrap("a b"), "note")


def test_an_item_of_another_name_does_not_take_the_comments_of_its_place():
    text = "env:\n# renovate: a\n- name: A\n  value: 1 # kpt-set: a\n- name: B\n  value: 2 # kpt-set: b\n"
    item = KubeObject.parse(text)
    item["env", 0] = {"name": "C", "value": 5}
    item["env", -1] = {"name": "renamed", "value": 2}
    assert item.to_yaml() == "env:\n- name: C\n  value: 5\n- name: renamed\n  value: 2 # kpt-set: b\n"


def test_an_unknown_style_is_refused():
    with pytest.raises(ValueError, match="one of plain, single"):
        KubeObject({}).set_text("a", text="b", style="quoted")


def test_an_item_that_loses_its_comment_keeps_its_spelling():
    item = "- host: %s%s\n  tls: no\n  on: [1.10, 0755]\n"
    document = Document.parse("hosts:\n" + item % ("a", " # first") + item % ("b", " # second"))
    document["hosts"] = [host | {"host": host["host"] + "2"} for host in document.get_list("hosts")]
    text = document.to_yaml()
    assert [text.count(word) for word in ("tls: no\n", "  on:", "1.10", "0755", '"')] == [2, 2, 2, 2, 0]


@pytest.mark.parametrize(
    ("old", "new", "comments"),
    [
        (["r:5000/a:1@sha256:aa", "r:5000/b:1@sha256:bb"], ["r:5000/b:2@sha256:cc", "r:5000/a:2@sha256:dd"], "10"),
        (["https://a.example/x.yaml", "base"], ["base", "https://b.example/y.yaml"], "1-"),
        (["eu-west", "us-east"], ["us-east-2", "ap-south"], "--"),
        (["nginx:1.10", "redis:7"], ["postgres:16", "mysql:8"], "--"),
        (["v1.0.0", "v2.0.0"], ["v1.0.1", "v2.0.1"], "01"),
        (["nginx:1.10", "base"], ["postgres:16", "base"], "01"),
    ],
)
def test_a_scalars_comment_follows_it_or_goes(old, new, comments):
    document = Document.parse("l:\n" + "".join(f"- {text} # {number}\n" for number, text in enumerate(old)))
    document["l"] = new
    assert "".join(item.line_comment() or "-" for item in document.each("l")) == comments
