"""Reads which addons and objects the last render delivered."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from krm_sdk import KubeObject, parse_objects
from krmkit.definitions import describe, find_definitions
from krmkit.encoded import searchable
from krmkit.kube import ARGO, CLUSTER_API_ADDONS, FLUX_KUSTOMIZE
from krmkit.kube.marks import generator_of
from krmkit.steps.engine.step import Step

from .inputs import PlanInputs

# On a manager's object that only uninstalls.
STATE = "krmkit.dev/state"
# The key under which a ClusterResourceSet's ConfigMap or Secret holds objects.
HELD_KEY = "resources.yaml"
# In place of an addon's name, for the ClusterResourceSet that empties revoked bindings.
REVOKED = "krmkit-revoked"
_PAYLOAD_FOLDERS = ("addons", "releases", "controllers", "secrets")
_UNITS = {
    (FLUX_KUSTOMIZE, "Kustomization"),
    (ARGO, "Application"),
    (CLUSTER_API_ADDONS, "ClusterResourceSet"),
    (CLUSTER_API_ADDONS, "HelmChartProxy"),
}


class DeliveredPart(NamedTuple):
    """One of the manager's objects that delivered an addon, or a part of it."""

    item: KubeObject
    # Its name without the cluster's.
    part: str
    # Empty if it reads none.
    folder: str

    @property
    def is_absent(self) -> bool:
        return self.item.annotation(STATE) == "absent"

    @property
    def is_for_workload(self) -> bool:
        return self.item.has("spec", "kubeConfig") or self.item.has("spec", "destination", "name")


def place_of(unit: KubeObject) -> tuple[str, str, bool]:
    """Return a unit's kind, name and whether it is remote: one that turns to another cluster leaves its objects."""
    return unit.kind, unit.name, unit.kind == "Kustomization" and unit.has("spec", "kubeConfig")


def held_text(item: KubeObject) -> str:
    """Return the manifests in a ClusterResourceSet's ConfigMap or Secret."""
    text = item.get_str("data", HELD_KEY, default="") if item.kind in ("ConfigMap", "Secret") else ""
    return searchable(text) if item.kind == "Secret" else text


class History:
    def __init__(self, cluster: str, inputs: PlanInputs, step: Step) -> None:
        self._cluster, self._inputs, self._step = cluster, inputs, step

    @cached_property
    def items(self) -> list[KubeObject]:
        """The last render's objects: those in the output folder, or under kpt those in the list."""
        return [*self._inputs.generated, *self._inputs.unmarked, *self._step.run.previous_output()]

    @cached_property
    def folders(self) -> dict[str, list[KubeObject]]:
        found: dict[str, list[KubeObject]] = {}
        for item in self.items:
            found.setdefault((item.path or "").rpartition("/")[0], []).append(item)
        return found

    @cached_property
    def units(self) -> dict[str, list[DeliveredPart]]:
        """The manager's objects of the last render, by the name of the addon that they delivered."""
        found: dict[str, list[DeliveredPart]] = {}
        for item in self._outside_payloads:
            if (item.group, item.kind) not in _UNITS or not self._is_inherited(item):
                continue
            part = item.name.removeprefix(f"{self._cluster}-")
            path = item.get_str("spec", "path") or item.get_str("spec", "source", "path")
            top, _, name = "/".join((path or "").split("/")[-2:]).partition("/")
            if path is None and part != item.name:
                found.setdefault(part.partition(".")[0], []).append(DeliveredPart(item, part, ""))
            elif top in _PAYLOAD_FOLDERS and part.startswith(name := name.partition(".")[0]):
                found.setdefault(name, []).append(DeliveredPart(item, part, "/".join(str(path).split("/")[-2:])))
        return found

    def _is_inherited(self, item: KubeObject) -> bool:
        """Return whether this step generated the object, or a plan that no longer runs for this cluster did."""
        mark, step = generator_of(item) or "", self._step
        return mark == step.mark or (mark.startswith(f"{step.kind}/") and mark not in step.run.marks)

    def held_by(self, units: Iterable[DeliveredPart]) -> list[KubeObject]:
        """Return the objects that were in these parts' folders."""
        return [item for unit in units for item in self.folders.get(unit.folder or "/", ())]

    def on_workload_cluster(self, word: str = "") -> Iterator[tuple[str, KubeObject, KubeObject]]:
        """Yield each object that went to the workload cluster, after its addon and the manager's object.

        A ClusterResourceSet's manifests are parsed only if they hold `word`.
        """
        holders = {(item.kind, item.name): item for item in self._outside_payloads}
        for addon, units in self.units.items():
            for unit in units:
                if unit.is_for_workload:
                    yield from ((addon, unit.item, item) for item in self.held_by([unit]))
                for entry in unit.item.each("spec", "resources") if unit.item.kind == "ClusterResourceSet" else ():
                    holder = holders.get((entry.get("kind"), entry.get("name")))
                    if holder and word in (text := held_text(holder)):
                        for item in parse_objects(text):
                            item.sensitive = holder.sensitive
                            yield addon, unit.item, item

    def version(self) -> str | None:
        items = self._outside_payloads
        found = [definition for definition in find_definitions(items) if definition.name == self._cluster]
        return describe(found[0], items).version if found else None

    @cached_property
    def _outside_payloads(self) -> list[KubeObject]:
        outside = (items for folder, items in self.folders.items() if folder.split("/")[0] not in _PAYLOAD_FOLDERS)
        return [item for items in outside for item in items]
