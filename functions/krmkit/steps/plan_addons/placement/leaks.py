"""Refuses a workload payload that holds a credential, names one, or repeats its value."""

import re
from collections.abc import Iterator
from contextlib import suppress

from krm_sdk import KrmError, KubeObject, Location, Results, View, parse_objects
from krmkit.kube.references import SECRET_MAKERS, Index, secret_made_by
from krmkit.sops import is_ciphertext

from .secret_names import decoded_leaves, references_to

_SECRET_KEY = re.compile(r"token|pass|secret|key|cred|\.(conf|ini|json|ya?ml|toml)$|config$", re.IGNORECASE)
_OWN_SECRET = "give the node side a Secret of its own with no cloud rights, or remove the reference"
_REMOVE_VALUE = "remove it, or use a value with no cloud rights"


def resource_set_payloads(index: Index) -> Iterator[KubeObject]:
    """Yield the objects that the list's own ClusterResourceSets apply. Providers deliver cloud Secrets that way."""
    for resource_set in index.of_kind("ClusterResourceSet"):
        for holder in index.listed_by(resource_set):
            for leaf in decoded_leaves(holder):
                if leaf.path[0] in ("data", "stringData"):
                    with suppress(KrmError):
                        yield from parse_objects(leaf.text, source=str(holder.at(*leaf.path).location))


def check_no_leak(workload_items: list[KubeObject], credentials: list[str], results: Results) -> None:
    """Report each item that is one of these Secrets, or refers to one, in any namespace."""
    names = set(credentials)
    for item in workload_items if names else ():
        with results.collecting():
            if item.kind in SECRET_MAKERS and (name := secret_made_by(item)) in names:
                problem = f"credential {name} would reach the workload cluster"
                results.error(f"{problem}; take this object out of the addon's selection, or rename it", item)
                continue
            for field, name in references_to(names, item):
                results.error(f"it stays in the workload cluster but refers to credential {name}; {_OWN_SECRET}", field)


def check_no_copy(workload_items: list[KubeObject], secrets: list[KubeObject], results: Results) -> None:
    """Catch a credential that was pasted under another name. Encrypted values cannot be compared."""
    values = _secret_values(secrets)
    # check_no_leak reports these.
    names = {secret.name for secret in secrets}
    for item in workload_items if values else ():
        if item.kind == "CustomResourceDefinition" or (item.kind == "Secret" and item.name in names):
            continue
        for leaf in decoded_leaves(item):
            for source in _values_in(leaf.text, values):
                problem = f"it stays in the workload cluster but repeats {source}"
                results.error(f"{problem}; {_REMOVE_VALUE}", item.at(*leaf.path))


def check_chart_values(
    values: View, names: list[str], secrets: list[KubeObject], at: Location, results: Results
) -> None:
    texts, secret_values = {leaf.text for leaf in values.leaves()}, _secret_values(secrets)
    for name in filter(texts.__contains__, names):
        problem = f"these values name the credential {name}, which stays on the management cluster"
        results.error(f"{problem}; remove the reference", at)
    for source in sorted({source for text in texts for source in _values_in(text, secret_values)}):
        results.error(f"these values reach the workload cluster but repeat {source}; {_REMOVE_VALUE}", at)


def _secret_values(secrets: list[KubeObject]) -> dict[str, str]:
    """Return each secret value, with a description that a message may use in its place."""
    return {
        leaf.text.strip(): f"key {leaf.path[1]} of credential {secret.name}"
        for secret in secrets
        for leaf in decoded_leaves(secret)
        if leaf.path[0] in ("data", "stringData")
        and _SECRET_KEY.search(str(leaf.path[-1]))
        and not is_ciphertext(leaf.text)
        and len(leaf.text.strip()) >= 8
    }


def _values_in(text: str, values: dict[str, str]) -> list[str]:
    # A short value may be part of a longer text by chance.
    return [name for value, name in values.items() if (value in text if len(value) >= 16 else value == text.strip())]
