"""The one reader of flags, of label selectors and of references."""

import random

import pytest

from krm_sdk import KrmError, KubeObject, Location
from krmkit.definitions import fill_template
from krmkit.kube.flags import flags, program_of, switch
from krmkit.kube.labels import parse_selector, read_selector
from krmkit.kube.references import Index

LABELS = {"env": "prod", "example.com/zone": "a", "size": "12", "empty": ""}


@pytest.mark.parametrize(
    "command",
    [
        ["/usr/bin/server", "--a=1", "--long_name", "two", "--bare"],
        ["sh", "-c", "server --aa=0; exec /usr/bin/server --a=1 --long-name two --bare"],
        ["bash", "-ec", "# server --a=9\nexec server \\\n  --a='1' \\\n  --long-name \\\n \"two\" \\\n  --bare\n"],
        ["sh", "-c", "su me -c 'server \"--a=1\" --long-name=two --bare' > /log"],
    ],
)
def test_flags_are_the_same_in_words_and_in_a_script(command):
    container = KubeObject({"command": command})
    found = {flag.name: flag.value for flag in flags(container) if flag.name not in ("c", "ec", "aa")}
    assert found == {"a": "1", "long-name": "two", "bare": None}
    assert (switch(container, "bare"), program_of(container, ["server"])) == (True, "server")
    next(flag for flag in flags(container) if flag.name == "long-name").set("three")
    assert container.get("command") == [word.replace("two", "three") for word in command]


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("", True),
        ("env=prod, example.com/zone==a", True),
        ("env != prod", False),
        ("tier!=web,tier notin (web),!tier", True),
        ("env in (staging, prod),size>9,size<13", True),
        ("env notin (prod)", False),
        ("empty=,empty", True),
        ("tier", False),
    ],
)
def test_a_selector_has_kubectls_meaning(text, matches):
    assert parse_selector(text, Location()).matches(LABELS) is matches


@pytest.mark.parametrize("text", ["env=prod,", ",env", "env: prod", "env in prod", "env=a b", "env=*", "!env=a", "a>b"])
def test_a_malformed_selector_is_refused(text):
    with pytest.raises(KrmError):
        parse_selector(text, Location())


def test_both_forms_of_a_selector_agree():
    written = "matchLabels: {size: 12}\nmatchExpressions: [{key: env, operator: NotIn, values: [dev, no]}]"
    assert read_selector(KubeObject.parse(written)) == parse_selector("size=12,env notin (dev,no)", Location())


def test_random_selectors_and_templates_are_read_or_refused():
    rng, read = random.Random(1), 0
    for _ in range(3000):
        text = "".join(rng.choices(["env", "prod", "=", "!", ",", " ", "in", "notin", "(", ")", ">", "1", "\n"], k=4))
        try:
            selector = parse_selector(text, Location())
        except KrmError:
            continue
        read += 1
        assert parse_selector(f"{text},!other" if text.strip() else text, Location()).matches(
            LABELS
        ) == selector.matches(LABELS)
    assert read > 100
    for _ in range(3000):
        text = "".join(rng.choices(["{", "}", "$", "cluster", ".name", "{cluster}", "a"], k=rng.randrange(9)))
        # Putting each placeholder back gives the text again, so nothing else was touched.
        restored = fill_template(text, lambda fact: [f"{{cluster.{fact}}}"])
        assert restored.replace("{cluster.name}", "{cluster}") == text.replace("{cluster.name}", "{cluster}")


def test_a_reference_prefers_its_own_namespace_and_a_present_name():
    def secret(name, namespace, was=""):
        annotations = {"internal.config.kubernetes.io/previousNames": was}
        return KubeObject(
            {"kind": "Secret", "metadata": {"name": name, "namespace": namespace, "annotations": annotations}}
        )

    here, renamed, unplaced, elsewhere = secret("s", "a"), secret("x-s", "a", "s"), secret("s", ""), secret("s", "b")
    assert Index([renamed, here, unplaced, elsewhere]).find("Secret", "s", "a") == [here]
    assert Index([renamed, unplaced]).find("Secret", "s", "a") == [renamed]
    assert Index([unplaced, elsewhere]).find("Secret", "s", "a") == [unplaced]
    assert Index([elsewhere]).find("Secret", "s", "a") == []
    assert Index([elsewhere]).find("Secret", "s", "") == [elsewhere]
