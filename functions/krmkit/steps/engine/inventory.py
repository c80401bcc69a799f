"""Groups a list's items once for many steps, so that each step costs only its own work."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

from krm_sdk import KubeObject, ResourceList

K = TypeVar("K", bound=Hashable)


class Inventory:
    """A list's items in groups. It follows additions and removals; after an edit that regroups, call `forget`."""

    def __init__(self, resources: ResourceList) -> None:
        self.resources = resources
        self.forget()

    def forget(self) -> None:
        self._seen: list[KubeObject] = []
        self._groups: dict[tuple[Callable[[KubeObject], Any], str | None], dict[Any, list[KubeObject]]] = {}
        self._values: dict[Hashable, Any] = {}

    def grouped(
        self, key: Callable[[KubeObject], K | None], kind: str | None = None
    ) -> Mapping[K, Sequence[KubeObject]]:
        """Return the items, or those of one kind, grouped by `key`. A key of None leaves an item out."""
        self._catch_up()
        if (key, kind) not in self._groups:
            self._groups[key, kind] = _add({}, self._seen, key, kind)
        return self._groups[key, kind]

    @property
    def values(self) -> dict[Hashable, Any]:
        """A cache for what a function works out from items. Removing an item empties it; adding one does not."""
        self._catch_up()
        return self._values

    def _catch_up(self) -> None:
        items = self.resources.items
        if items != self._seen:
            if items[: len(self._seen)] != self._seen:
                self.forget()
            added = items[len(self._seen) :]
            self._seen += added
            for (key, kind), groups in self._groups.items():
                _add(groups, added, key, kind)


def _add(
    groups: dict[K, list[KubeObject]], items: list[KubeObject], key: Callable[[KubeObject], K | None], kind: str | None
) -> dict[K, list[KubeObject]]:
    for item in items:
        if (kind is None or item.kind == kind) and (group := key(item)) is not None:
            groups.setdefault(group, []).append(item)
    return groups


def identity_of(item: KubeObject) -> tuple[str, str, str, str]:
    return item.identity
