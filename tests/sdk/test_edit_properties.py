"""For generated documents and edits: PyYAML reads the expected value, and the rest of the text is untouched."""

import copy
import json
import os
import re
from random import Random

import pytest
import yaml

from krm_sdk import KrmError, KubeObject, ResourceList, dump_objects, parse_objects
from krm_sdk.yaml import document, pieces
from tests.sdk.samples import Loader, Writer, canonical, load, paths_in, random_value, value_at

# A longer hunt: FUZZ_ROUNDS=20000 pytest tests/sdk/test_edit_properties.py
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "250"))


def reshaped(random, value):
    """A near copy, so that setting it takes several small changes."""
    if isinstance(value, dict):
        kept = {key: reshaped(random, each) for key, each in value.items() if random.random() < 0.85}
        return kept | ({"added": random_value(random)} if random.random() < 0.3 else {})
    if isinstance(value, list):
        kept = [reshaped(random, each) for each in value if random.random() < 0.85]
        if random.random() < 0.3:
            random.shuffle(kept)
        if random.random() < 0.3:
            kept.insert(random.randint(0, len(kept)), random_value(random))
        return kept
    if isinstance(value, str) and value and random.random() < 0.3:
        cut = random.randrange(len(value))
        return value[:cut] + random.choice(["", "z", "\n", " ", "\n  z\n", "'\""]) + value[cut + random.randrange(3) :]
    return random_value(random) if random.random() < 0.15 else value


def random_edit(random, view, model):
    """Make one edit to both. Returns the path whose text may change, and whether text was only added."""
    path = random.choice(list(paths_in(model)))
    old = value_at(model, path)
    new = random_value(random)
    roll = random.random()
    if roll < 0.4 and isinstance(old, list):
        index = random.randint(0, len(old))
        view.insert(*path, index, value=new) if index < len(old) else view.append(*path, value=new)
        old.insert(index, copy.deepcopy(new))
        return path, len(old) > 1
    if roll < 0.4 and isinstance(old, dict) and "new" not in old:
        view.set(*path, "new", "deep", value=new)
        old["new"] = {"deep": copy.deepcopy(new)}
        return path, len(old) > 1
    if not path:
        new = reshaped(random, old) or {"only": 1}
        view.set(value=new)
        model.clear()
        model.update(copy.deepcopy(new))
        return path, False
    parent = value_at(model, path[:-1])
    if roll < 0.4 and old is None:
        view.set(*path, "under", value=new)
        new = {"under": new}
    elif roll < 0.65:
        assert view.remove(*path)
        del parent[path[-1]]
        return (path if parent else path[:-1]), False
    else:
        new = reshaped(random, old) if roll < 0.85 else new
        assert view.set(*path, value=new) == (canonical(new) != canonical(old))
    parent[path[-1]] = copy.deepcopy(new)
    return path, False


def lines_of_entry(text, path):
    """By PyYAML's marks: from the comments above the entry up to the next entry's, or its whole flow collection."""
    node = yaml.compose(text, Loader)
    start, end = 0, len(text)
    for key in path:
        if node.flow_style:
            break
        pairs = node.value if isinstance(node, yaml.MappingNode) else [(item, item) for item in node.value]
        index = key if isinstance(key, int) else [name.value for name, _ in pairs].index(key)
        if index + 1 < len(pairs):
            end = pairs[index + 1][0].start_mark.index
        start = pairs[index][0].start_mark.index
        if isinstance(key, int):
            start = max(text.rfind(f"-{after}", 0, start + 1) for after in " \r\n")
        node = pairs[index][1]
    above = text[: text.rfind("\n", 0, max(start, 0)) + 1]
    return len(re.sub(r"(?m)(?:^ *#.*\n)+\Z", "", above)), end


def is_subsequence(short, long):
    remaining = iter(long)
    return all(char in remaining for char in short)


@pytest.mark.parametrize("anchors", [False, True], ids=["plain", "anchors"])
def test_edits_give_the_expected_value_and_touch_nothing_else(anchors):
    for seed in range(ROUNDS):
        random = Random(seed)
        text = Writer(random, anchors=anchors).document()
        model = load(text)
        item = KubeObject.parse(text)
        assert dump_objects([item]) == text, seed
        assert canonical(item.get()) == canonical(model), (seed, text)
        item = KubeObject.parse(text)
        for _ in range(4):
            before = text
            path, only_added = random_edit(random, item, model)
            text = dump_objects([item])
            case = f"seed {seed}, {path}:\n{before}\n=====\n{text}"
            assert canonical(load(text)) == canonical(model), case
            assert canonical(item.copy().get()) == canonical(model), case
            if "\r\n" in before:
                assert "\n" not in text.replace("\r\n", ""), case
            if not anchors:
                start, end = lines_of_entry(before, path)
                assert text.startswith(before[:start]) and text.endswith(before[end:]), case
                assert not only_added or is_subsequence(before, text), case


def reading(view, path, way):
    if way == "copy":
        return KubeObject({"copy": view.at(*path)}).to_yaml()
    if way == "absent":
        return view.is_map(*path) and (view.has(*path, "absent"), view.get(*path, "absent"))
    return repr(getattr(view, way)(*path))


def test_an_alias_keeps_its_value_through_edits_and_copies_of_a_document_in_pieces(monkeypatch):
    for seed in range(ROUNDS):
        random = Random(seed)
        monkeypatch.setattr(pieces, "LARGE", random.choice([1, 40]))
        text = Writer(random, anchors="unique").document()
        item, model, copies = KubeObject.parse(text), load(text), []
        for _ in range(6):
            random_edit(random, item, model)
            path = random.choice(list(paths_in(model)))
            assert canonical(item.get(*path)) == canonical(value_at(model, path)), (seed, text)
            if path and random.random() < 0.2:
                item["copy"], model["copy"] = item.at(*path), copy.deepcopy(value_at(model, path))
            if random.random() < 0.3:
                copies.append((item.copy(), canonical(model)))
        for twin, then in [*copies, (item, canonical(model))]:
            assert canonical(load(dump_objects([twin]))) == then, (seed, text)


@pytest.mark.parametrize("anchors", [False, True], ids=["plain", "anchors"])
def test_a_document_in_pieces_reads_in_any_order_as_a_full_parse_of_its_text(anchors, monkeypatch):
    ways = ["get", "has", "is_list", "leaves", "head_comment", "line_comment", "copy", "absent"]
    for seed in range(ROUNDS):
        random = Random(seed)
        monkeypatch.setattr(pieces, "LARGE", random.choice([1, 1, 40, 600]))
        text = Writer(random, anchors=anchors).document()
        item, model, copies = KubeObject.parse(text), load(text), []
        for _ in range(4):
            with monkeypatch.context() as patch:
                patch.setattr(document, "outline", lambda _: None)
                patch.setattr(document, "outline_json", lambda _: None)
                full = KubeObject.parse(text)
            for path in random.choices(list(paths_in(model))[1:] or [()], k=4):
                way = random.choice(ways)
                assert reading(item, path, way) == reading(full, path, way), (seed, way, path, text)
            if random.random() < 0.3:
                copies.append((item.copy(), text))
            for _ in range(random.randint(1, 3)):
                random_edit(random, item, model)
            text = dump_objects([item])
            assert canonical(load(text)) == canonical(model), (seed, text)
        assert all(dump_objects([twin]) == then for twin, then in copies), seed


def commented_list(random, names):
    """Each item has its name in every comment, and a value that Python would respell."""
    if random.random() < 0.3:
        return "l: [\n" + "".join(f"  # {name}\n  {{name: {name}, v: 1.10}}, # {name}\n" for name in names) + "]\n"
    at = random.choice(["", "  "])
    lines = ["# {0}", "- name: {0} # {0}", "  v: 1.10", "  # {0}"]
    return "l:\n" + "".join(at + line.format(name) + "\n" for name in names for line in lines) + "z: 1\n"


def test_comments_and_spelling_stay_with_their_item(monkeypatch):
    for seed in range(ROUNDS):
        random = Random(seed)
        monkeypatch.setattr(pieces, "LARGE", random.choice([1, 600]))
        names = [f"old{number}" for number in range(random.randint(2, 6))]
        text = commented_list(random, names)
        item = KubeObject.parse(text)
        for step in range(3):
            values, roll = item.get_list("l"), random.random()
            if roll < 0.2 and len(values) > 1:
                item.remove("l", random.randrange(len(values)))
            elif roll < 0.4:
                item.insert("l", random.randint(0, len(values)), value={"name": f"new{step}"})
            else:
                values = [value | random.choice([{}, {"more": step}]) for value in values]
                values += [{"name": f"new{step}"}] * random.randrange(2)
                item.set("l", value=random.sample(values, random.randint(1, len(values))))
        case = (seed, item.to_yaml())
        for view in item.each("l"):
            name = view["name"]
            old = name in names
            assert (view.head_comment(), view.line_comment()) == (name * old,) * 2, case
            assert view.get_text("v") == ("1.10" if old else None), case
        for name in names:
            assert item.to_yaml().count(f"# {name}") == text.count(f"# {name}") * bool(item.find(f"l.[name={name}]")), (
                case
            )


def test_edited_json_stays_json(monkeypatch):
    for seed in range(ROUNDS):
        random = Random(seed)
        monkeypatch.setattr(pieces, "LARGE", random.choice([1, 600]))
        model = {"a": Writer(random, anchors=False).json_value(3), "b": [1]}
        indent = random.choice([None, 2, "\t"])
        item = KubeObject({"data": {"c.json": json.dumps(model, indent=indent) + random.choice(["", "\n"])}})
        for _ in range(4):
            random_edit(random, item.embedded("data", "c.json"), model)
            assert canonical(json.loads(load(item.to_yaml())["data"]["c.json"])) == canonical(model), seed


def test_embedded_yaml_is_edited_as_it_would_be_on_its_own(monkeypatch):
    for seed in range(ROUNDS):
        random = Random(seed)
        monkeypatch.setattr(pieces, "LARGE", random.choice([1, 600]))
        monkeypatch.setattr(document, "_EDITS_SAVED_AT_ONCE", random.choice([0, 10]))
        inner = Writer(random, anchors=True).document()
        inner = inner.rstrip("\r\n") if seed % 3 == 0 else inner
        outer = yaml.dump({"a": 1, "data": {"k": inner}, "z": 2}, default_style=random.choice([*"|>'\"", None]))
        item, model = KubeObject.parse(outer), load(inner)
        for _ in range(3):
            random_edit(random, item.embedded("data", "k"), model)
            whole = load(item.to_yaml())
            assert canonical(load(whole["data"].pop("k"))) == canonical(model), (seed, inner)
            assert whole == {"a": 1, "data": {}, "z": 2}


def random_list(random):
    """A ResourceList's text, whose anchors repeat and may be used by later items."""
    writer = Writer(random, anchors=True)
    dash = random.choice([0, 2])
    items = ""
    for _ in range(random.randint(1, 4)):
        if writer.chance(0.8):
            writer.anchors.clear()
        start = random.choice(["- ", "- ", "- # note\n" + " " * (dash + 2)])
        body = writer.brackets(True, dash, 2) + "\n" if writer.chance(0.15) else writer.mapping(dash + 2, 2)
        items += " " * dash + random.choice(["", "", f"# head\n{' ' * dash}"]) + start + body
    return "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n" + items


def test_items_keep_their_values_through_lists_and_streams():
    for seed in range(ROUNDS):
        random = Random(seed)
        text = random_list(random)
        models = load(text)["items"]
        resources = ResourceList.parse(text)
        if "*" not in text:
            assert resources.to_yaml() == text, seed
        stream = Writer(random, anchors=True).document()
        resources.items.append(KubeObject.parse(stream))
        models.append(load(stream))
        order = random.sample(range(len(models)), len(models))
        resources.items[:], models = [resources.items[n] for n in order], [models[n] for n in order]
        random_edit(random, resources.items[0], models[0])
        assert canonical(load(resources.to_yaml())["items"]) == canonical(models), (seed, text)
        streamed = list(yaml.load_all(dump_objects(resources.items), Loader))
        assert canonical(streamed) == canonical(models), (seed, text)


def test_damaged_text_is_refused_or_read_as_libyaml_reads_it():
    refused = 0
    for seed in range(ROUNDS * 4):
        random = Random(seed)
        text = random_list(random)
        for _ in range(random.randint(1, 3)):
            cut = random.randrange(65, len(text) + 1) if len(text) > 65 else len(text)
            insertion = random.choice(["", "", *"\"'[]{}:#-\n &*!|", "\n- ", "\nitems:\n", "\nk: v\n", "\n---\n"])
            text = text[:cut] + insertion + text[cut + random.choice([0, 0, 1, 3, 40]) :]
        text += "" if text.endswith("\n") else "\n"
        try:
            ours = [item.get() for item in ResourceList.parse(text).items]
        except KrmError:
            refused += 1
            continue
        if re.search(r":[,\]}]", text):
            # kyaml reads `[a:]` as a string, and PyYAML as a map.
            continue
        try:
            theirs = next(each for each in yaml.load_all(text, Loader) if each)["items"] or []
        except yaml.YAMLError:
            continue
        assert shape(ours) == shape(theirs), (seed, text)
    assert 0 < refused < ROUNDS * 4


def shape(value):
    """Without the scalars, which a damaged text may spell in ways that the dialects read apart."""
    if isinstance(value, dict):
        return len(value), sorted(map(repr, map(shape, value.values())))
    return [shape(each) for each in value] if isinstance(value, list) else None


def test_streams_are_cut_where_libyaml_cuts_them():
    separators = ["---\n", "--- # c\n", "---\n---\n", "...\n---\n", "---\n# only a comment\n---\n", "---  \n"]
    for seed in range(ROUNDS):
        random = Random(seed)
        documents = [Writer(random, anchors=True).document() for _ in range(3)]
        text = "".join(random.choice(separators[: 6 if n else 3]) + each for n, each in enumerate(documents))
        text += random.choice(["", "---\n", "...\n"])
        items = parse_objects(text)
        assert dump_objects(items) == text, seed
        assert canonical([item.get() for item in items]) == canonical([load(each) for each in documents]), seed
        order = random.sample(range(3), 2)
        reread = [each for each in yaml.load_all(dump_objects(items[n] for n in order), Loader) if each is not None]
        assert canonical(reread) == canonical([load(documents[n]) for n in order]), seed
