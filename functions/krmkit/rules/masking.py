"""Keeps what a step decrypted, and the variables that come from Secrets, out of findings."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from msgspec.structs import replace

from krm_sdk import KubeObject
from krmkit.model.finding import Finding
from krmkit.model.gap import Gap
from krmkit.model.resource import Unit
from krmkit.quoting import without_words
from krmkit.redaction import Redactor

from .runner import Outcome

F = TypeVar("F", Finding, Gap)


def masked(
    outcome: Outcome, blind: Outcome, encrypted: Mapping[KubeObject, KubeObject], public: Iterable[KubeObject]
) -> Outcome:
    """Return an outcome without the words that come from decrypted values.

    `blind` is the outcome of the same rules on the `public` objects, and `encrypted` has each decrypted one's original.
    """
    clear = {(leaf.path, leaf.text) for item in encrypted.values() for leaf in item.leaves()}
    secrets = [leaf.text for item in encrypted for leaf in item.leaves() if (leaf.path, leaf.text) not in clear]
    said = {result.message for result in blind.to_results()}
    redactor = Redactor(secrets, [*said, *(item.to_yaml() for item in public)])

    def hidden(found: F) -> F:
        if found.to_result().message in said:
            return found
        texts = {name: redactor.text(getattr(found, name)) for name in _TEXTS[type(found)]}
        return replace(found, at=redactor.location(found.at), **texts)

    return replace(outcome, findings=list(map(hidden, outcome.findings)), gaps=list(map(hidden, outcome.gaps)))


def without_secret_variables(outcome: Outcome, units: Iterable[Unit]) -> Outcome:
    """Return an outcome without what Flux variables took from Secrets, other than addresses and ranges."""
    words = {word for unit in units for resource in unit.resources for word in resource.secret_words}

    def hidden(found: F) -> F:
        at = {name: without_words(getattr(found.at, name), words) for name in ("name", "namespace", "field")}
        texts = {name: without_words(getattr(found, name), words) for name in _TEXTS[type(found)]}
        return replace(found, at=replace(found.at, **at), **texts)

    if not words:
        return outcome
    return replace(outcome, findings=list(map(hidden, outcome.findings)), gaps=list(map(hidden, outcome.gaps)))


_TEXTS = {Finding: ("problem", "advice", "about"), Gap: ("why", "advice", "what")}
