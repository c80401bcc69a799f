"""The plan: what goes to which cluster, and in what order."""

from typing import NamedTuple

from krm_sdk import KubeObject

from .spec import Addon
from .target import Target


class Planned(NamedTuple):
    addon: Addon
    number: int
    depth: int
    needs: frozenset[str]
    # Copies, for each cluster. A chart has none.
    workload: list[KubeObject]
    management: list[KubeObject]
    # The items of the list that they stand for.
    originals: list[KubeObject]
    # The names of the Secrets that its moved controllers read, and those of them that are in the list.
    credential_names: frozenset[str] = frozenset()
    credentials: tuple[KubeObject, ...] = ()

    @property
    def name(self) -> str:
        return self.addon.name


class Plan(NamedTuple):
    target: Target
    # Each after its dependencies.
    addons: list[Planned]
    upgrading: bool
    # The items for the management cluster, the cluster's own among them.
    others: list[KubeObject]

    def upgraded(self, when: str) -> list[Planned]:
        return [planned for planned in self.addons if planned.addon.upgrade == when]
