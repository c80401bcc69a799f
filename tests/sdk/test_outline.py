"""The quick cuts accept only what a full parse accepts, and read the same."""

import json
import os
import random

import pytest

from krm_sdk import KrmError, KubeObject, ResourceList, parse_objects
from krm_sdk.yaml import document
from krm_sdk.yaml.errors import YamlError
from krm_sdk.yaml.outline import outline, outline_json, outline_many
from krm_sdk.yaml.parser import parse
from krm_sdk.yaml.simple import add_string
from krm_sdk.yaml.tree import value_of

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "3000"))
CLEAN = "a: &x one two\nb:\n  c: [d, \"e f\", {g: h:i}]\n  j: |\n    k\n  l:\n  - m # n\no: 'p\n  q'\n"
PIECES = [
    "*",
    "*x",
    " *x",
    "{{",
    " {{ y }}",
    "}}",
    '"',
    "'",
    "[",
    "]",
    "\n",
    "\nz: ",
    "\n  ",
    " ",
    ":",
    "#",
    "\\",
    "!t",
]


def mutant(rng):
    text = CLEAN
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(PIECES) + text[at + rng.choice([0, 0, 1, 3]) :]
    return text


def test_a_confirmed_cut_is_at_the_keys_that_a_full_parse_finds():
    rng = random.Random(1)
    cuts = [(text, cut) for text in (mutant(rng) for _ in range(ROUNDS)) if (cut := outline(text))]
    assert ROUNDS / 10 < len(cuts) < ROUNDS * 0.9
    for text, (_, split) in cuts:
        tree = parse(text)
        assert not tree.has_aliases, text
        assert [key.text for key in tree.root.children[::2]] == list(split.keys), text
        assert "".join(split.parts) == text


def test_a_neighbour_in_a_batch_does_not_get_a_text_accepted():
    rng = random.Random(2)
    for _ in range(ROUNDS):
        texts = [mutant(rng), mutant(rng)]
        for text, cut in zip(texts, outline_many(texts), strict=True):
            assert cut is None or cut[1].parts == outline(text)[1].parts, texts


def test_json_that_is_cut_reads_as_a_full_parse_does():
    rng = random.Random(3)
    items = [{"kind": "A", "a": {"b": [1, "}", {}]}, "c": '"],'}, {"kind": "B", "items": []}]
    accepted = 0
    for _ in range(ROUNDS // 3):
        text = json.dumps({"kind": "ResourceList", "items": items, "results": []}, indent=rng.choice([None, 1, "\t"]))
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(["", " ", "\n", *',:"[]{}#\\']) + text[at + rng.randrange(2) :] + "\n"
        try:
            read = [item.get() for item in ResourceList.parse(text).items]
        except KrmError:
            continue
        assert read == value_of(parse(text).root)["items"], text
        if cut := outline_json(text):
            accepted += 1
            assert cut[1].head + "".join(cut[1].parts) + cut[1].tail == text
    assert accepted > ROUNDS / 30


def test_a_string_is_added_to_simple_maps_as_the_editor_adds_it(monkeypatch):
    rng = random.Random(4)
    clean = "a: 1\nm:\n  name: x # c\n  l:\n    k: 'v'\n    t: |\n      k: 1\n  z:\n     k: \"v\"\nb: 2\n"
    added = []

    def outcome(text, path, value):
        try:
            item = KubeObject.parse(text)
            return item.set(*path, value=value), item.to_yaml()
        except KrmError as error:
            return str(error)

    for _ in range(ROUNDS // 3):
        at = rng.randrange(len(clean))
        text = clean[:at] + rng.choice([*PIECES, "", "\r", "\t", "\n  l: 1"]) + clean[at + rng.choice([0, 1, 3]) :]
        case = text, ("m", *rng.choices(["l", "z", "k", "t", "name", "on", 0], k=2)), rng.choice(["no", "a\nb"])
        monkeypatch.setattr(document, "add_string", lambda *args: added.append(add_string(*args)) or added[-1])
        quick = outcome(*case)
        monkeypatch.setattr(document, "add_string", lambda *_: None)
        assert quick == outcome(*case), case
    assert len(list(filter(None, added))) > ROUNDS / 60


def test_json_items_know_their_lines():
    text = json.dumps({"kind": "List", "items": [{"kind": "A"}, {"kind": "B", "spec": {"a": 1, "b": 2}}]}, indent=2)
    item = parse_objects(text, source="f")[1]
    assert text.splitlines()[item.at("spec", "b").location.line - 1].strip() == '"b": 2'


@pytest.mark.parametrize("value", ["use: {{ .name }} here", "a, *b, c"])
def test_prose_that_looks_like_a_template_or_an_alias_needs_no_full_parse(value):
    assert outline(f"a: |\n  {value}\nb: '{value}'\n# {value}\n")


@pytest.mark.parametrize("value", ["{{ x }}", "[{{ x }}]", "*x", '{"k":*x}', "!t {{ x }}"])
def test_templates_and_aliases_are_left_to_the_full_parse(value):
    assert outline(f"a: {value}\n") is None
    with pytest.raises(YamlError):
        parse(f"a: {value}\n")


@pytest.mark.parametrize("place", [0, 31, 32, 69])
def test_one_broken_item_among_many_is_reported_at_its_line(place):
    items = ["# note\n- kind: A\n  spec: 1\n"] * 70
    items[place] = "# note\n- kind: A\n  spec: *gone\n"
    with pytest.raises(KrmError, match=f"<stdin>:{5 + 3 * place}: an alias has no anchor"):
        ResourceList.parse("kind: ResourceList\nitems:\n" + "".join(items))


def test_an_escape_is_seen_at_any_distance_from_other_backslashes():
    for gap in range(600):
        assert KubeObject.parse(f'a: "\\t{"y" * gap}fl\\x61nnel"\n').may_contain("flannel")
        assert not KubeObject.parse(f'a: "\\t{"y" * gap}\\t"\n').may_contain("flannel")


def test_the_text_follows_edits_and_copies_keep_their_own():
    item = KubeObject.parse("a: 1\nb: old\nc: 3\n")
    twin = item.copy()
    item.set("b", value="new")
    assert (item.may_contain("new"), item.may_contain("old")) == (True, False)
    item.remove("c")
    assert (item.to_yaml(), twin.to_yaml()) == ("a: 1\nb: new\n", "a: 1\nb: old\nc: 3\n")
