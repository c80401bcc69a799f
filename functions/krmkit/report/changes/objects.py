"""Pairs the objects of two revisions of a cluster, and compares them by value."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import zip_longest
from typing import Literal

import msgspec

from krm_sdk import KubeObject
from krmkit.encoded import searchable
from krmkit.kube.key_path import KeyPath
from krmkit.kube.kustomization import NAME_HASH
from krmkit.model.resource import Resource
from krmkit.quoting import is_quotable, without_words

from ..line_diff import hunks
from ..masking import masked, secret_values

# A shorter secret, such as a user name, is masked where it is written, and not searched for elsewhere.
_SHORTEST_SEARCHED = 6


class Change(msgspec.Struct, eq=False, dict=True):
    """An object that is added, changed or removed."""

    old: Resource | None
    new: Resource | None
    # Texts that are secret elsewhere, and are masked here too.
    secrets: frozenset[str] = frozenset()

    @property
    def resource(self) -> Resource:
        return next(filter(None, (self.new, self.old)))

    @property
    def kind(self) -> str:
        return self.resource.item.kind

    @property
    def verb(self) -> Literal["added", "changed", "removed"]:
        return "changed" if self.old and self.new else "added" if self.new else "removed"

    @property
    def names(self) -> tuple[str, str]:
        """The namespace and the name, without what a variable took from a Secret."""
        words = self.resource.secret_words
        return without_words(self.resource.namespace, words), without_words(self.resource.item.name, words)

    def __str__(self) -> str:
        return "/".join(filter(None, (self.kind, *self.names)))

    @cached_property
    def shown(self) -> tuple[str, str]:
        """The object before and after, as YAML with sorted keys and masked secrets."""
        old, new = (_comparable(one) if one else None for one in (self.old, self.new))
        words = {word for one in (self.old, self.new) if one for word in one.secret_words}

        def is_secret(text: str) -> bool:
            forms = text, searchable(text)
            return (
                any(secret in form for secret in self.secrets for form in forms) or without_words(text, words) != text
            )

        texts = masked(old, new, is_new=False, is_secret=is_secret), masked(new, old, is_new=True, is_secret=is_secret)
        return without_words(texts[0], words), without_words(texts[1], words)

    @cached_property
    def lines(self) -> list[str]:
        old, new = (text.removesuffix("\n").split("\n") if text else [] for text in self.shown)
        return list(hunks(old, new)) or ["@@ only values that are masked differ @@"]


def changes_between(old: Iterable[Resource], new: Iterable[Resource]) -> list[Change]:
    """Return the objects that differ by value. A generated object whose hash changed is one change."""
    sides: dict[tuple[str, ...], tuple[list[Resource], list[Resource]]] = {}
    for side, resources in enumerate((old, new)):
        for resource in resources:
            item = resource.item
            name = re.sub(f"{NAME_HASH}$", "", item.name) if item.kind in ("ConfigMap", "Secret") else item.name
            name = resource.file if ("metadata", "name") in resource.made_up else name
            sides.setdefault((item.kind, resource.namespace, name, item.group), ([], []))[side].append(resource)
    changes = [Change(*pair) for key in sorted(sides) for pair in _differing(*sides[key])]
    secrets = _secrets_of([side for one in changes for side in (one.old, one.new) if side])
    for change in changes:
        change.secrets = secrets
    return changes


def _differing(old: list[Resource], new: list[Resource]) -> Iterator[tuple[Resource | None, Resource | None]]:
    """Pair the objects of one name, which several units may apply, after setting the equal ones aside."""
    left = []
    for resource in new:
        same = next((other for other in old if _is_same(other, resource)), None)
        old = [other for other in old if other is not same]
        left += [resource] * (same is None)
    # One of several that is dropped leaves the object on the cluster, and a second that is equal adds none.
    if len(left) < len(new):
        left = [one for one in left if not any(_is_same(one, other) for other in new if other not in left)]
        old = [one for one in old if not any(_is_same(one, other) for other in new)]
    return zip_longest(old, left)


def _is_same(old: Resource, new: Resource) -> bool:
    return old.item.to_yaml() == new.item.to_yaml() or _as_json(old) == _as_json(new)


def _as_json(resource: Resource) -> str:
    """Return the object's value in one spelling, without the values that a chart makes up anew."""

    def plain(value: object, path: KeyPath) -> object:
        if path in resource.made_up:
            return "(made up by the chart)"
        if isinstance(value, dict):
            return {str(key): plain(below, (*path, key)) for key, below in value.items()}
        return [plain(below, (*path, n)) for n, below in enumerate(value)] if isinstance(value, list) else value

    item = resource.item.get()
    if namespace := resource.namespace:
        item = item | {"metadata": item["metadata"] | {"namespace": namespace}}
    return json.dumps(plain(item, ()), sort_keys=True, default=str)


def _comparable(resource: Resource) -> KubeObject:
    item = KubeObject(json.loads(_as_json(resource)))
    item.source, item.sensitive = resource.file, resource.item.sensitive
    return item


def _secrets_of(resources: list[Resource]) -> frozenset[str]:
    """Return the secret values of these objects, and of the variables, inputs and values that they are made of."""
    filled = {one.unit for one in resources if one.unit and one.template}
    rendered = {one.unit for one in resources if one.unit and one.chart}
    values = [given for unit in rendered for given in unit.all_values]
    holders = {*resources, *(one.made_from for one in resources if one.made_from), *(one.holder for one in values)}
    holders |= {one.holder for unit in filled if unit.variables for one in unit.variables.defined.values()}
    texts = [text for holder in holders for text in secret_values(holder.applied or holder.item)]
    # A Secret holds a whole document of values in one text.
    texts += [leaf.text for one in values if one.holder.item.kind == "Secret" for leaf in one.view.leaves()]
    return frozenset(text for text in texts if len(text) >= _SHORTEST_SEARCHED and not is_quotable(text))
