"""The plan: what goes to which cluster, and in what order."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from krm_sdk import KubeObject, View

from .history import History
from .spec import Addon
from .target import Target


class Planned(NamedTuple):
    """An addon as one cluster has it. Ordering fills in `depth`, and selection the fields after it."""

    addon: Addon
    # Its place in spec.addons, for messages.
    number: int
    # A chart's values on this cluster, as written.
    values: View | None = None
    # The length of the longest chain of dependencies below it.
    depth: int = 0
    # The items of the list that the copies stand for.
    originals: list[KubeObject] = []
    # Copies for the workload cluster. A chart has none.
    workload: list[KubeObject] = []
    # Copies for the management cluster: Flux objects that have a kubeConfig, with what they read; moved controllers.
    releases: list[KubeObject] = []
    management: list[KubeObject] = []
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
    # The addons to uninstall.
    absent: list[Planned]
    upgrading: bool
    # The items for the management cluster, the cluster's own among them.
    others: list[KubeObject]
    # The items that go nowhere, each with the addon that would have taken it.
    withheld: dict[KubeObject, str]
    # The copies that keep their MAC, each with the file that it came from.
    verbatim: dict[KubeObject, str]
    history: History
    # The whole list, as it was before the step first ran.
    visible: list[KubeObject]

    def upgraded(self, when: str) -> list[Planned]:
        return [planned for planned in self.addons if planned.addon.upgrade == when]


def dependencies_of(some: Iterable[Planned], addons: Sequence[Planned]) -> set[str]:
    """Return the names of all that `some` depend on, directly or not. `addons` must be in dependency order."""
    names = {name for planned in some for name in planned.addon.depends_on}
    for planned in reversed(addons):
        if planned.name in names:
            names.update(planned.addon.depends_on)
    return names
