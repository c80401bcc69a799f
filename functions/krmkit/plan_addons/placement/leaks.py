"""Refuses a workload payload that holds a credential, names one, or repeats its value."""

import re
from collections.abc import Iterator

from krm_sdk import KubeObject, Leaf, Location, Results
from krmkit.encoded import searchable
from krmkit.sops import is_ciphertext

_MAKE_SECRETS = ("Secret", "SealedSecret", "ExternalSecret")
_NOT_NAMES = ("key", "path", "namespace", "property")
_SECRET_KEY = re.compile(r"token|pass|secret|key|cred|\.(conf|ini|json|ya?ml|toml)$|config$", re.IGNORECASE)
_OWN_SECRET = "give the node side a Secret of its own with no cloud rights, or remove the reference"
_REMOVE_VALUE = "remove it, or use a value with no cloud rights"


def check_no_leak(workload_items: list[KubeObject], credentials: list[str], results: Results) -> None:
    """Report each item that is one of these Secrets, or refers to one, in any namespace."""
    if not credentials:
        return
    names = "|".join(map(re.escape, credentials))
    whole = re.compile(rf"(?:[\w.-]+/)?({names})")
    # A flag, or a setting in an embedded file: `--secret-name=x`, `secretName: "x"`, `secretRef: {name: x}`.
    setting = re.compile(
        rf"""(?i:secret)[\w-]{{0,40}}(?<!(?i:namespace))["']?\s*[:= ][\s{{-]*(?:["']?name["']?\s*:\s*)?"""
        rf"""["']?(?:[\w.-]+/)?({names})(?![\w./-])"""
    )
    for item in workload_items:
        if item.kind == "CustomResourceDefinition":
            continue
        with results.collecting():
            if item.kind in _MAKE_SECRETS and (name := _secret_made_by(item)) in credentials:
                problem = f"credential {name} would reach the workload cluster"
                results.error(f"{problem}; take this object out of the addon's selection, or rename it", item)
                continue
            for leaf in _texts(item) if item.kind == "Secret" or item.may_contain(*credentials) else ():
                found = whole.fullmatch(leaf.text)
                if found := found if found and _names_a_secret(item, leaf) else setting.search(leaf.text):
                    problem = f"it stays in the workload cluster but refers to credential {found[1]}"
                    results.error(f"{problem}; {_OWN_SECRET}", item.at(*leaf.path))


def check_no_copy(workload_items: list[KubeObject], secrets: list[KubeObject], results: Results) -> None:
    """Catch a credential that was pasted under another name. Encrypted values cannot be compared."""
    values = _secret_values(secrets)
    # check_no_leak reports these.
    names = {secret.name for secret in secrets}
    for item in workload_items if values else ():
        if item.kind == "CustomResourceDefinition" or (item.kind == "Secret" and item.name in names):
            continue
        for leaf in _texts(item):
            for source in _values_in(leaf.text, values):
                problem = f"it stays in the workload cluster but repeats {source}"
                results.error(f"{problem}; {_REMOVE_VALUE}", item.at(*leaf.path))


def check_chart_values(
    values: object, names: list[str], secrets: list[KubeObject], at: Location, results: Results
) -> None:
    texts, secret_values = set(_strings(values)), _secret_values(secrets)
    for name in filter(texts.__contains__, names):
        problem = f"these values name the credential {name}, which stays on the management cluster"
        results.error(f"{problem}; remove the reference", at)
    for source in sorted({source for text in texts for source in _values_in(text, secret_values)}):
        results.error(f"these values reach the workload cluster but repeat {source}; {_REMOVE_VALUE}", at)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for below in value.values() if isinstance(value, dict) else value:
            yield from _strings(below)


def _secret_values(secrets: list[KubeObject]) -> dict[str, str]:
    """Each value, with the words that a message may use for it."""
    return {
        leaf.text.strip(): f"key {leaf.path[1]} of credential {secret.name}"
        for secret in secrets
        for leaf in _texts(secret)
        if leaf.path[0] in ("data", "stringData")
        and _SECRET_KEY.search(str(leaf.path[-1]))
        and len(leaf.text.strip()) >= 8
    }


def _values_in(text: str, values: dict[str, str]) -> list[str]:
    # A short value may be part of a longer text by chance.
    return [name for value, name in values.items() if (value in text if len(value) >= 16 else value == text.strip())]


def _secret_made_by(item: KubeObject) -> str:
    return (item.kind == "ExternalSecret" and item.get_str("spec", "target", "name")) or item.name


def _names_a_secret(item: KubeObject, leaf: Leaf) -> bool:
    """Whether a field that holds a credential's name means the Secret, and not something else of that name."""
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


def _texts(item: KubeObject) -> Iterator[Leaf]:
    """Every scalar, with base64 data decoded."""
    encoded = "data" if item.kind == "Secret" else "binaryData"
    for leaf in item.leaves():
        if leaf.path[0] != encoded:
            yield leaf
        elif not is_ciphertext(leaf.text):
            yield leaf._replace(text=searchable(leaf.text))
