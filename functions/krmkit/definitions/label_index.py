"""Finds the clusters or Namespaces that a selector matches."""

from collections.abc import Iterable
from typing import NamedTuple

from krmkit.kube.labels import LabelMatcher

from .definitions import Definition


class Labelled(NamedTuple):
    name: str
    labels: dict[str, str]


class LabelIndex:
    """Names by label, so that a selector tries only those that have the value it asks for."""

    def __init__(self, definitions: Iterable[Definition | Labelled]) -> None:
        self._labels = {definition.name: definition.labels for definition in definitions}
        self._names: dict[tuple[str, str], list[str]] = {}
        self._found: dict[LabelMatcher, list[str]] = {}
        for name, labels in self._labels.items():
            for label in labels.items():
                self._names.setdefault(label, []).append(name)

    def matching(self, selector: LabelMatcher) -> list[str]:
        if selector not in self._found:
            choices = [
                [self._names.get((term.key, value), []) for value in set(term.values)]
                for term in selector.requirements
                if term.operator == "In"
            ]
            fewest = min(choices, key=lambda lists: sum(map(len, lists))) if choices else [list(self._labels)]
            names = (name for candidates in fewest for name in candidates)
            self._found[selector] = sorted(name for name in names if selector.matches(self._labels[name]))
        return self._found[selector]
