"""A loop of edits gives the parser an amount of text that grows with the loop, not with its square."""

import json

import pytest
import yaml

from krm_sdk import KubeObject
from krm_sdk.yaml import parser, pieces
from tests.sdk.samples import load

STYLES = {
    "block": lambda value: yaml.dump(value, sort_keys=False),
    "flow": lambda value: yaml.dump(value, default_flow_style=True, sort_keys=False),
    "json": lambda value: json.dumps(value, indent=2),
    "minified": json.dumps,
    "anchors": lambda value: "a: &a 1\nb: *a\n" + yaml.dump(value, sort_keys=False),
}


def edit_everything(view, count):
    for number in range(count):
        view["spec", "m", f"k{number}"] = view["spec", "m", f"k{number}"] + "!"
        view.at("spec", "l", number).set("value", value=number)
        view.append("spec", "l", value={"name": "new"})
        view.set("spec", "l", -1, "value", value=1)
        if view.get(f"top{number}") is None:
            view[f"top{number}"] = 1
    for number in range(1, count):
        view.remove("spec", "m", f"k{number}")
        view.remove("spec", "l", 0)
    assert (view.get("spec", "m"), len(view.each("spec", "l"))) == ({"k0": "v!"}, count + 1)


@pytest.mark.parametrize("embedded", [False, True], ids=["object", "embedded"])
@pytest.mark.parametrize("style", STYLES)
def test_a_loop_of_edits_is_linear(style, embedded, monkeypatch):
    def parsed(count):
        spec = {"m": {f"k{n}": "v" for n in range(count)}, "l": [{"name": f"n{n}"} for n in range(count)]}
        text = STYLES[style]({"spec": spec})
        item = KubeObject({"text": text}) if embedded else KubeObject.parse(text)
        lengths.clear()
        edit_everything(item.embedded("text") if embedded else item, count)
        assert f"top{count - 1}" in item.to_yaml()
        return sum(lengths)

    lengths, real = [], parser.CParser
    monkeypatch.setattr(parser, "CParser", lambda text: lengths.append(len(text)) or real(text))
    monkeypatch.setattr(pieces, "LARGE", 100)
    assert parsed(120) < 5 * parsed(30)


# The start of the map, each of its entries, and what follows it for each.
ANCHORED = {
    "merges": ("x: &x {a: 1}\nm:\n", "  k#:\n    <<: *x\n    v: 1\n", ""),
    "aliases": ("x: &x {v: 1}\nm:\n", "  k#: *x\n", ""),
    "anchors": ("m:\n", "  k#: &a#\n    v: 1\n", "o#: *a#\n"),
    "in an anchor": ("m: &m\n", "  k#: {v: 1}\n", "o#: 1\n"),
    "beside a merge": ("x: &x {a: 1}\nm:\n  <<: *x\n", "  k#: {v: 1}\n", ""),
}


@pytest.mark.parametrize("shape", ANCHORED)
def test_a_loop_of_edits_on_anchors_and_aliases_is_linear(shape, monkeypatch):
    def parsed(count):
        start, *repeated = ANCHORED[shape]
        text = start + "".join(part.replace("#", str(number)) for part in repeated for number in range(count))
        text += "last: *m\n" * ("&m" in start)
        item, expected = KubeObject.parse(text), load(text)
        lengths.clear()
        for number in range(count):
            item["m", f"k{number}", "v"] += 1
            expected["m"][f"k{number}"]["v"] = 2
        assert load(item.to_yaml()) == expected
        return sum(lengths)

    lengths, real = [], parser.CParser
    monkeypatch.setattr(parser, "CParser", lambda text: lengths.append(len(text)) or real(text))
    monkeypatch.setattr(pieces, "LARGE", 100)
    assert parsed(120) < 5 * parsed(30)


def test_a_search_sees_what_an_alias_stood_for_before_its_anchor_changed(monkeypatch):
    monkeypatch.setattr(pieces, "LARGE", 1)
    item = KubeObject.parse("a: &a {annotations: {config.kubernetes.io/path: old.yaml}}\nmetadata: *a\n")
    item["a"] = 1
    assert (item.copy().may_contain("old.yaml"), item.path) == (True, "old.yaml")


@pytest.mark.parametrize("style", STYLES)
def test_one_set_makes_scattered_changes_in_a_few_passes(style, monkeypatch):
    item = KubeObject.parse(STYLES[style]({"m": {f"k{n}": n for n in range(300)}, "l": list(range(300))}))
    new = {"m": {f"k{n}": n for n in range(0, 400, 2)}, "l": list(range(400, 0, -2))}
    passes, real = [], parser.CParser
    monkeypatch.setattr(parser, "CParser", lambda text: passes.append(1) or real(text))
    item.update(new)
    assert len(passes) < 30
    assert {key: item[key] for key in new} == new


@pytest.mark.parametrize("style", STYLES)
def test_a_loop_of_edits_may_ask_about_metadata(style, monkeypatch):
    annotations = {"config.kubernetes.io/local-config": "true", "config.kubernetes.io/path": "a.yaml"}
    data = {f"k{n}": "v" * 40 for n in range(200)}
    item = KubeObject.parse(STYLES[style]({"metadata": {"annotations": annotations}, "data": data}))
    joined, real = [], pieces.Split._body
    monkeypatch.setattr(pieces.Split, "_body", lambda *part: joined.append(1) or real(*part))
    for key in data:
        item.set("data", key, value="w")
        assert (item.is_local_config, item.path) == (True, "a.yaml")
    assert len(joined) < 10 * len(data)
