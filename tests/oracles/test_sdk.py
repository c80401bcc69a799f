"""The SDK reads and writes a ResourceList as the Go SDK for KRM functions does."""

import json
from collections import Counter
from random import Random

import pytest
import yaml

from krm_sdk import KrmError, ResourceList
from tests.oracles.comparing import REFUSED, SCALE, answer
from tests.rigs.go import Oracle

pytestmark = pytest.mark.xdist_group("fn-oracle")

TEXTS = [
    "web",
    "",
    "yes",
    "null",
    "1.10",
    "0755",
    "1e3",
    "~",
    "a: b",
    "# c",
    " padded ",
    "two\nlines\n",
    "é☃",
    "*x",
    "'",
]
KINDS = [("v1", "ConfigMap"), ("v1", "Namespace"), ("apps/v1", "Deployment"), ("example.com/v1", "Widget")]
KINDS += [("rbac.authorization.k8s.io/v1", "ClusterRole"), ("apiextensions.k8s.io/v1", "CustomResourceDefinition")]
MARKS = {
    "internal.config.kubernetes.io/path": ["a.yaml", "sub/b c.yaml"],
    "internal.config.kubernetes.io/index": ["0", "12"],
    "internal.config.kubernetes.io/id": ["1", "7"],
    "config.kubernetes.io/local-config": ["true", "false", "yes"],
}


@pytest.fixture(scope="module")
def go():
    with Oracle("fn-oracle") as oracle:
        yield oracle


def texts(random):
    return {
        key: random.choice(TEXTS) for key in random.sample(["app", "example.com/tier", "1", "on"], random.randint(0, 2))
    }


def make_item(random):
    api_version, kind = random.choice(KINDS)
    marks = {key: random.choice(values) for key, values in MARKS.items() if random.random() < 0.4}
    metadata = {
        "namespace": random.choice(["", "one", "two"]),
        "labels": texts(random),
        "annotations": marks | texts(random),
    }
    metadata = {"name": random.choice(["a", "b", "123"])} | {key: value for key, value in metadata.items() if value}
    spec = {"text": random.choice(TEXTS), "list": [1, 2.5, True, None, texts(random)], "empty": []}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def make_list(random):
    written = {"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList"}
    written["items"] = [make_item(random) for _ in range(random.randint(0, 4))]
    written |= {"functionConfig": make_item(random)} if random.random() < 0.5 else {}
    written |= {"results": [{"message": "earlier", "severity": "warning"}]} if random.random() < 0.3 else {}
    if random.random() < 0.2:
        return json.dumps(written, ensure_ascii=False)
    style = {"indent": random.choice([2, 4]), "default_flow_style": random.choice([False, None]), "allow_unicode": True}
    # PyYAML would leave 1e3 plain, which Go reads as a number.
    text = yaml.safe_dump(written, default_style=random.choice([None, None, '"']), **style).replace("1e3", "1x3")
    return random.choice(["", "---\n", "# A comment.\n"]) + text.replace("\n", random.choice(["\n", "\n", "\r\n"]))


def described(item):
    return {
        "apiVersion": item.api_version,
        "kind": item.kind,
        "name": item.name,
        "namespace": item.namespace,
        "labels": dict(item.labels),
        "annotations": dict(item.annotations),
        "path": item.path or "",
        "index": -1 if item.index is None else item.index,
        "id": int(item.id or -1),
        "isLocalConfig": item.is_local_config,
        "isNamespaced": item.is_namespaced,
    }


def content(text):
    """Return the values of a list, whose items the Go SDK sorts."""
    resources = ResourceList.parse(text)
    config = resources.function_config and resources.function_config.get()
    return sorted(json.dumps(item.get(), sort_keys=True) for item in resources.items), config


def test_both_read_the_same_and_each_reads_what_the_other_writes(go):
    random, seen = Random(1), Counter()
    for _ in range(200 * SCALE):
        text, labels, annotations = make_list(random), texts(random), texts(random)
        theirs, ours = go.ask(text=text, labels=labels, annotations=annotations), ResourceList.parse(text)
        assert [described(item) for item in ours.items] == theirs["items"], text
        if not any(item.is_local_config or not item.is_namespaced or not item.namespace for item in ours.items):
            assert bool(ours.duplicates()) == theirs["duplicates"], text
        for item in ours.items:
            seen.update([item.is_local_config, item.is_namespaced])
            for key, value in labels.items():
                item.set_label(key, value)
            for key, value in annotations.items():
                item.set_annotation(key, value)
        assert content(ours.to_yaml()) == content(theirs["text"]), text
        again = go.ask(text=ours.to_yaml())
        assert again["items"] == [described(item) for item in ours.items], text
        assert (again["results"], content(again["text"])) == (theirs["results"], content(theirs["text"])), text
    assert min(seen[True], seen[False]) > 100


def test_go_reads_every_part_of_a_result(go):
    random = Random(2)
    for _ in range(100 * SCALE):
        written, message, severity = (
            make_item(random),
            random.choice(TEXTS[2:]),
            random.choice(["error", "warning", "info"]),
        )
        written["metadata"]["annotations"] = {key: values[1] for key, values in MARKS.items()}
        resources = ResourceList.parse(json.dumps({"kind": "ResourceList", "items": [written]}))
        current, proposed, tags = random.choice(TEXTS[2:]), random.choice([3, ["a"], {"b": "on"}, False]), texts(random)
        at = resources.items[0].at("spec", "list", 0)
        getattr(resources, severity)(message, at, current=current, proposed=proposed, tags=tags)
        reference = {key: written[key] for key in ("apiVersion", "kind")}
        reference |= {key: written["metadata"][key] for key in ("name", "namespace") if key in written["metadata"]}
        wanted = {"message": message, "severity": severity, "resourceRef": reference} | ({"tags": tags} if tags else {})
        wanted["field"] = {"path": "spec.list[0]", "currentValue": current, "proposedValue": proposed}
        wanted["file"] = {"path": "sub/b c.yaml", "index": 12}
        theirs = go.ask(text=resources.to_yaml())
        assert (theirs["results"], theirs["failed"]) == ([wanted], resources.failed)
        # The results of a Go function before ours pass through.
        from_go = go.ask(text="kind: ResourceList", results=[wanted])["text"]
        assert go.ask(text=ResourceList.parse(from_go).to_yaml())["results"] == go.ask(text=from_go)["results"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "kind: List\nitems: []\n",
        "items: []\n",
        "kind: ResourceList\nitems: {a: b}\n",
        "kind: ResourceList\nitems: [a]\n",
        "kind: ResourceList\nitems: [\n",
        "kind: ResourceList\nfunctionConfig: []\n",
        "kind: ResourceList\n---\nkind: ResourceList\n",
    ],
)
def test_both_refuse_what_is_no_resource_list(go, text):
    assert answer(go, text=text) == REFUSED
    with pytest.raises(KrmError):
        ResourceList.parse(text)
