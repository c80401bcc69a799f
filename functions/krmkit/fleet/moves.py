"""Stops an object that the fleet still needs from leaving a folder: the folder's manager would delete it."""

from collections.abc import Iterable, Set
from contextlib import suppress

from krm_sdk import KrmError, KubeObject, Location, Results, parse_objects
from krmkit.wording import listing

from .division import Fleet, ObjectKey, key_of

_ADVICE = (
    "turn pruning off where these folders are applied (Flux's spec.prune, Argo CD's automated.prune), "
    "render with --allow-moves, let every folder be applied, and turn pruning on again"
)


class Moves:
    def __init__(self, fleet: Fleet, shared: Set[ObjectKey]) -> None:
        applied = [item for item in fleet.placed if not item.is_local_config]
        defining = {definition.item for definition in fleet.definitions}
        self._in_input = {key_of(item) for item in applied}
        self._needed = {key_of(item) for item in applied if item not in defining and fleet.audiences.referring_to(item)}
        self._needed |= shared
        if fleet.plans:
            # A Namespace takes the clusters in it along.
            spaces = {item.namespace for item in defining.intersection(applied)}
            self._needed |= {("", "Namespace", "default", name) for name in spaces}
        self._kinds = {kind.encode() for _, kind, _, _ in self._needed}

    def refuse(
        self, folder: str, before: Iterable[bytes], after: list[KubeObject], results: Results, *, is_shared: bool
    ) -> None:
        """`before` is the content of each file that changes. No input at all may leave the shared folder."""
        old: list[KubeObject] = []
        for content in before:
            if is_shared or any(kind in content for kind in self._kinds):
                with suppress(KrmError):
                    old += [
                        item
                        for item in parse_objects(content)
                        if key_of(item) in self._needed or (is_shared and key_of(item) in self._in_input)
                    ]
        kept = set(map(key_of, after)) if old else set()
        if leaving := dict.fromkeys(str(item.location) for item in old if key_of(item) not in kept):
            problem = f"{listing(leaving)} would leave this folder and be pruned, while still in use"
            results.error(f"{problem}; {_ADVICE}", Location(file=folder))
