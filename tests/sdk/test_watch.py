"""A listener hears of each value that is handed out, and of nothing else."""

import pytest

from krm_sdk import KubeObject, dump_objects

TEXT = "kind: X\nmetadata: {name: a, labels: {k: v}}\nl: [{n: 1}, {n: 2}]\ns: 'a: 1'\n"


def heard(action):
    item, paths = KubeObject.parse(TEXT, source="f"), []
    item.watch(paths.append)
    action(item.copy(as_new=True))
    return set(paths)


@pytest.mark.parametrize(
    ("read", "paths"),
    [
        (lambda item: item.at("l").get_int(-1, "n"), [("l", 1, "n")]),
        (lambda item: item["l", 0], [("l", 0)]),
        (lambda item: item.leaves("l"), [("l",)]),
        (lambda item: item.decode(list[dict], "l"), [("l",)]),
        (lambda item: item.get_text("s"), [("s",)]),
        (lambda item: item.embedded("s").get("a"), [("s",)]),
        (lambda item: item.find("l.[n=2]"), [("l", 0, "n"), ("l", 1, "n")]),
        (lambda item: item.to_yaml(), [()]),
        (lambda item: dump_objects([item]), [()]),
        (lambda item: (item.kind, item.name), [("kind",), ("metadata", "name")]),
        (lambda item: item.label("k"), [("metadata", "labels", "k")]),
        (lambda item: KubeObject({"a": [item.at("l")]}), [("l",)]),
    ],
)
def test_a_read_is_heard(read, paths):
    assert heard(read) == set(paths)


def test_structure_locations_and_edits_are_not():
    def work(item):
        assert item.has("s") and item.keys() and item.each("l") and item.may_contain("a") and item.walk()
        assert item.find("l.*.n") and item.at("s").location.name == "a"
        item.insert("new", 0, value=1)
        item.append("l", value=3)
        item.set_label("a", "b")
        item.remove_label("k")
        item.set_text("s", text="x")

    assert heard(work) == set()
