"""Picks namespaces of the input by their labels."""

from functools import cached_property

from krm_sdk import KubeObject, Results
from krmkit.access import name_checks
from krmkit.access.grants import LazyLocation
from krmkit.definitions.label_index import LabelIndex, Labelled
from krmkit.kube.labels import LabelMatcher, requirement
from krmkit.kube.names import name_in_cluster

from .spec import LabelSelector

# The API server gives every namespace this label.
_NAME = "kubernetes.io/metadata.name"


class Namespaces:
    def __init__(self, items: list[KubeObject]) -> None:
        self._items = items

    @cached_property
    def _index(self) -> LabelIndex:
        found = [item for item in self._items if item.is_kind("Namespace", group="")]
        # The one that will be applied comes last, and wins over a local-config stand-in.
        found.sort(key=lambda item: not item.is_local_config)
        named = {name_in_cluster(item): item for item in found}
        return LabelIndex(
            Labelled(name, item.labels | {_NAME: name_checks.namespace(name, LazyLocation.of(item))})
            for name, item in named.items()
        )

    def matching(self, selector: LabelSelector, at: LazyLocation, results: Results) -> list[str]:
        terms = [
            requirement(key, "In", [value], at.at("matchLabels", key).location)
            for key, value in (selector.match_labels or {}).items()
        ] + [
            requirement(term.key, term.operator, term.values, at.at("matchExpressions", number).location)
            for number, term in enumerate(selector.match_expressions)
        ]
        names = self._index.matching(LabelMatcher(tuple(terms)))
        if not names:
            fix = "add the Namespace objects to the input, as local-config if they are applied elsewhere"
            results.warning(f"no Namespace in the input matches, so this grants nothing; {fix}", at)
        return list(names)
