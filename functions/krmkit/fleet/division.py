"""Divides a fleet's objects and steps among its clusters."""

import re
from collections.abc import Iterable
from heapq import merge
from typing import Generic, TypeVar

from krm_sdk import KrmError, KubeObject, Location, Results
from krmkit.cluster import find_definitions
from krmkit.engine.step import Declaration
from krmkit.kube.cluster_labels import CLUSTER_LABELS
from krmkit.sources.inputs import Inputs

T = TypeVar("T")


class _Divided(Generic[T]):
    """Indexed once, so that a cluster's share costs its own size and not the fleet's."""

    def __init__(self, members: Iterable[tuple[T, str | None]]) -> None:
        self._by_owner: dict[str | None, list[tuple[int, T]]] = {}
        for position, (member, owner) in enumerate(members):
            self._by_owner.setdefault(owner, []).append((position, member))

    def share(self, cluster: str) -> list[T]:
        return [member for _, member in merge(self._by_owner.get(None, []), self._by_owner.get(cluster, []))]


class Fleet:
    def __init__(self, inputs: Inputs) -> None:
        self._problems = Results()
        self.definitions = definitions = find_definitions([*inputs.context, *inputs.manifests])
        if not definitions:
            raise KrmError("--each-cluster found no cluster definition; add them to the input or a -c file")
        self._defined = {definition.item: definition.name for definition in definitions}
        self._names = set(self._defined.values())
        self.clusters = sorted(self._names)
        self._check_folders()
        self.manifests = _Divided((item, self._owner_of_item(item)) for item in inputs.manifests)
        self.context = _Divided((item, self._owner_of_item(item)) for item in inputs.context)
        self.steps = _Divided((step, self._owner_of_step(step)) for step in inputs.steps)
        self._problems.raise_if_failed()

    def _check_folders(self) -> None:
        # Case is folded, as on the file systems of macOS and Windows.
        folders: dict[str, KubeObject] = {}
        for item, name in self._defined.items():
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,252}", name):
                problem = f"the name {name!r} cannot name a folder" if name else "this cluster has no name"
                self._problems.error(f"{problem}; give it one of letters, digits, '.', '_' and '-'", item)
            elif (first := folders.setdefault(name.casefold(), item)) is not item:
                self._problems.error(f"it would share the folder {name} with {first.location}; rename one", item)

    def _owner_of_item(self, item: KubeObject) -> str | None:
        claims = {self._defined[item]} if item in self._defined else set()
        if item.may_contain(*CLUSTER_LABELS):
            with self._problems.collecting():
                claims |= {name for label in CLUSTER_LABELS if (name := item.label(label)) is not None}
        return self._owner(claims, item)

    def _owner_of_step(self, step: Declaration) -> str | None:
        return self._owner(set(step.clusters), Location(kind=step.function.kind, name=step.name))

    def _owner(self, claims: set[str], at: KubeObject | Location) -> str | None:
        if len(claims) > 1:
            self._problems.error(f"it belongs to both {' and '.join(sorted(claims))}; correct its cluster labels", at)
        elif unknown := claims - self._names:
            # Dropping it quietly would turn a typing error into a missing object.
            problem = f"its label names the cluster {unknown.pop()!r}, which is not defined"
            self._problems.error(f"{problem}; correct the label, or add the definition", at)
        return min(claims, default=None)
