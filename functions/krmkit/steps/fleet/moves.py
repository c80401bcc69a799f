"""Stops an object that the fleet still needs from leaving a folder: the folder's manager would delete it."""

from collections.abc import Iterable, Set
from contextlib import suppress

from krm_sdk import KrmError, KubeObject, Location, Results, parse_objects
from krmkit.definitions.namespaces import missing_protection
from krmkit.kube.cluster_labels import CLUSTER_LABELS
from krmkit.kube.marks import template_name
from krmkit.steps.engine.run import SHARED
from krmkit.wording import listing

from .division import Fleet, ObjectKey, key_of

_ADVICE = (
    "pause what applies this folder (with flux suspend, or an Argo CD sync window), "
    "render with --allow-moves, let the other folders be applied, and resume"
)


class Moves:
    def __init__(self, fleet: Fleet, shared: Set[ObjectKey]) -> None:
        applied = [item for item in fleet.placed if not item.is_local_config]
        defining = {definition.item for definition in fleet.definitions}
        self._in_input = {key_of(item) for item in applied}
        self._needed = {key_of(item) for item in applied if item not in defining and fleet.audiences.referring_to(item)}
        if fleet.plans:
            # A Namespace takes the clusters in it along.
            spaces = {item.namespace for item in defining.intersection(applied)}
            self._needed |= {("", "Namespace", "default", name) for name in spaces}
        # One that leaves its own cluster's folder, and enters no other, is being uninstalled.
        self._releases = {key_of(item): fleet.audiences.referring_to(item) for item in fleet.audiences.releases}
        self._clusters = set(fleet.clusters)
        self._shared = shared
        self._kinds = {kind.encode() for _, kind, _, _ in (*self._needed, *shared)}

    def refuse(
        self, name: str, before: Iterable[bytes], after: list[KubeObject], at: Location, results: Results
    ) -> None:
        """Report the needed objects that leave the folder `name`. `before` is the old content of its changed files."""
        old: list[KubeObject] = []
        for content in before:
            if name == SHARED or any(kind in content for kind in self._kinds):
                with suppress(KrmError):
                    old += parse_objects(content)
        kept = set(map(key_of, after)) if old else set()
        # A template that is named by its content takes the place of the one in the input.
        kept |= {(*key_of(item)[:3], template_name(item)) for item in after if old and item.kind.endswith("Template")}
        gone = {key_of(item): str(item.location) for item in old if key_of(item) not in kept}
        prunable = {key_of(item) for item in old if item.kind == "Namespace" and missing_protection(item)}
        leaving = {key: shown for key, shown in gone.items() if self._must_stay(key, name)}
        spaces = [shown for key, shown in gone.items() if key in prunable and key not in leaving]
        if spaces and name == SHARED:
            problem = f"{listing(spaces)} leaves this folder, and pruning it deletes any cluster that is still in it"
            results.warning(f"{problem}; keep it until the cluster is deleted, then render with --allow-moves", at)
        if leaving:
            problem = f"{listing(leaving.values())} would leave this folder and be pruned, while still in use"
            is_unclaimed = name in self._clusters and self._needed.isdisjoint(leaving)
            label = f"if that is for {name} alone, label it {CLUSTER_LABELS[0]}: {name}; or else " * is_unclaimed
            results.error(f"{problem}; {label}{_ADVICE}", at)

    def _must_stay(self, key: ObjectKey, folder: str) -> bool:
        """Return whether the object may not leave this folder.

        No input may leave the shared folder. An object that only a removed cluster used may go with that cluster.
        """
        if folder == SHARED:
            return key in self._needed or key in self._shared or key in self._in_input
        is_needed = key in self._needed and folder not in self._releases.get(key, ())
        return is_needed or (folder in self._clusters and key in self._shared)
