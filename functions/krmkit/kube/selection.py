"""Finds the objects that a selector matches, without a pass over the whole list for each selector."""

from collections.abc import Callable, Iterable, Sequence

from krm_sdk import KubeObject, Selector

# For each field of a selector, the values under which an item is found.
_KEYS: dict[str, Callable[[KubeObject], Iterable[object]]] = {
    "api_version": lambda item: [item.api_version],
    "group": lambda item: [item.group],
    "name": lambda item: item.names,
    "namespace": lambda item: [item.namespace],
    "labels": lambda item: item.labels.items(),
    "annotations": lambda item: item.annotations.items(),
}


class SelectorIndex:
    """The items of a list, indexed by the fields of selectors. Only the kinds that a selector names are parsed."""

    def __init__(self, items: Sequence[KubeObject]) -> None:
        self._items = items
        self._by_kind: dict[str | None, list[int]] = {None: list(range(len(items)))}
        self._tables: dict[tuple[str | None, str], dict[object, list[int]]] = {}
        for place, item in enumerate(items):
            self._by_kind.setdefault(item.kind, []).append(place)

    def matching(self, selector: Selector) -> list[KubeObject]:
        kinds: Sequence[str | None] = selector.kind if isinstance(selector.kind, list) else [selector.kind]
        places = sorted({place for kind in kinds for place in self._candidates(kind, selector)})
        return [self._items[place] for place in places if selector.matches(self._items[place])]

    def _candidates(self, kind: str | None, selector: Selector) -> list[int]:
        """Return the places that the selector's narrowest field allows."""
        options = [[self._by_kind.get(kind, [])]]
        for field in _KEYS:
            wanted = getattr(selector, field)
            if isinstance(wanted, dict):
                options += [[self._places(kind, field, pair)] for pair in wanted.items()]
            elif wanted is not None:
                keys = [wanted] if isinstance(wanted, str) else wanted
                options.append([self._places(kind, field, key) for key in keys])
        return [place for places in min(options, key=lambda lists: sum(map(len, lists))) for place in places]

    def _places(self, kind: str | None, field: str, key: object) -> list[int]:
        if (kind, field) not in self._tables:
            table = self._tables[kind, field] = {}
            for place in self._by_kind.get(kind, ()):
                for value in _KEYS[field](self._items[place]):
                    table.setdefault(value, []).append(place)
        return self._tables[kind, field].get(key, [])
