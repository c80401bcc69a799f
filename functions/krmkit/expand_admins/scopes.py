"""Picks namespaces of the input by their labels."""

from collections import defaultdict
from functools import cached_property

from krm_sdk import KrmError, KubeObject, ResourceList
from krmkit.kube.names import name_in_cluster

from . import syntax
from .model import Place
from .spec import LabelSelector, Requirement

# The API server gives every namespace this label.
_NAME = "kubernetes.io/metadata.name"


class Namespaces:
    def __init__(self, items: list[KubeObject]) -> None:
        self._items = items

    @cached_property
    def _index(self) -> defaultdict[tuple[str, str | None], set[str]]:
        """The namespaces that have each label with each value, and under None, with any value."""
        found = [item for item in self._items if item.is_kind("Namespace", group="")]
        # The one that will be applied comes last, and wins over a local-config stand-in.
        found.sort(key=lambda item: not item.is_local_config)
        index: defaultdict[tuple[str, str | None], set[str]] = defaultdict(set)
        for name, item in {name_in_cluster(item): item for item in found}.items():
            for key, value in (item.labels | {_NAME: syntax.namespace(name, Place.of(item))}).items():
                index[key, value].add(name)
                index[key, None].add(name)
        return index

    def matching(self, selector: LabelSelector, at: Place, resources: ResourceList) -> list[str]:
        for number, each in enumerate(selector.match_expressions):
            if bool(each.values) != (each.operator in ("In", "NotIn")):
                needs = "takes no values" if each.values else "needs at least one value"
                raise KrmError(f"{each.operator} {needs}", at.at("matchExpressions", number, "values"))
            syntax.label(each.key, each.values, at.at("matchExpressions", number))
        for key, wanted in (selector.match_labels or {}).items():
            syntax.label(key, [wanted], at.at("matchLabels", key))
        required = [Requirement(key, "In", [value]) for key, value in (selector.match_labels or {}).items()]
        names = self._index[_NAME, None]
        for each in (*required, *selector.match_expressions):
            values: list[str | None] = [*each.values] or [None]
            labelled = set[str]().union(*(self._index[each.key, value] & names for value in values))
            names = labelled if each.operator in ("In", "Exists") else names - labelled
        if not names:
            fix = "add the Namespace objects to the input, as local-config if they are applied elsewhere"
            resources.warning(f"no Namespace in the input matches, so this grants nothing; {fix}", at)
        return sorted(names)
