"""Finds the places where an object names a Secret: in a field, a flag, a variable or an embedded file."""

import re
from collections.abc import Collection, Iterator

from krm_sdk import KubeObject, Leaf, View
from krmkit.encoded import searchable
from krmkit.sops import is_ciphertext

_NOT_NAMES = ("key", "path", "namespace", "property")
_NAME = r"(?:[\w.-]++/)?(?P<name>[\w.-]++)(?!/)"
# `--secret-name=x`, `secretName: "x"` or `secretRef: {name: x}`. It takes no text, so that settings may overlap.
_SETTING = re.compile(
    rf"""(?=(?P<key>(?i:secret)[\w-]{{0,40}}+)(?<!(?i:namespace))["']?(?:\s*+[:=]| )[\s{{-]*+"""
    rf"""(?:["']?name["']?\s*+:\s*+)?["']?{_NAME})"""
)


def references_to(names: Collection[str], item: KubeObject) -> Iterator[tuple[View, str]]:
    """Yield each field of the object that names one of these Secrets, in any namespace, with that name."""
    if item.kind == "CustomResourceDefinition" or not (item.kind == "Secret" or item.may_contain(*names)):
        return
    for leaf in decoded_leaves(item):
        whole = re.fullmatch(_NAME, leaf.text)
        if whole and whole["name"] in names and _names_a_secret(item, leaf):
            yield item.at(*leaf.path), whole["name"]
        elif name := next((name for _, name in secret_settings(leaf.text) if name in names), None):
            yield item.at(*leaf.path), name


def secret_settings(text: str) -> list[tuple[str, str]]:
    """Return each setting with "secret" in its key: the key from that word on, and the value, perhaps a password."""
    return [(found["key"], found["name"]) for found in _SETTING.finditer(text)]


def without_comments(text: str) -> str:
    return re.sub(r"(?<!\S)[#;].*", "", text)


def decoded_leaves(item: KubeObject) -> Iterator[Leaf]:
    """Yield every scalar, with base64 data decoded. Ciphertext stays as it is."""
    encoded = "data" if item.kind == "Secret" else "binaryData"
    for leaf in item.leaves():
        is_plain = leaf.path[0] != encoded or is_ciphertext(leaf.text)
        yield leaf if is_plain else leaf._replace(text=searchable(leaf.text))


def _names_a_secret(item: KubeObject, leaf: Leaf) -> bool:
    """Return whether a field that holds a credential's name means the Secret, and not another object of that name."""
    *above, last = leaf.path
    keys = [key.lower() for key in leaf.path if isinstance(key, str)]
    if keys[-1] in _NOT_NAMES or keys[-1].endswith("namespace"):
        return False
    if any("secret" in key for key in keys[-2:]):
        return True
    if keys[-1] == "resourcenames":
        return not {"secrets", "*"}.isdisjoint(map(str, item.get_list(*above[:-1], "resources")))
    if isinstance(last, int):
        before = str(item.get(*above, last - 1)) if last else ""
        return before.startswith("-") and "=" not in before and _is_for_a_secret(before)
    if last == "value":
        return _is_for_a_secret(str(item.get(*above, "name")))
    return last == "name" and item.get(*above, "kind") == "Secret"


def _is_for_a_secret(setting: str) -> bool:
    return "secret" in setting.lower() and not setting.lower().endswith("namespace")
