"""A run's steps as they are declared, and the state that they share."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from krm_sdk import KubeObject, Results, View
from krmkit.model.resource import Origin
from krmkit.model.settings import Settings

from .caller import Caller
from .inventory import Inventory
from .registry import Function

if TYPE_CHECKING:
    from krmkit.definitions import Definition
    from krmkit.definitions.audiences import Audiences

# The folder, beside the clusters' own, for what they share. No cluster's name starts with an underscore.
SHARED = "_shared"
T = TypeVar("T")


class Declaration(msgspec.Struct, frozen=True, eq=False):
    """A step as the user wrote it, checked and ready to run on any cluster."""

    function: Function
    name: str
    spec: Any
    settings: View | None = None
    # Where its paths start.
    directory: str = ""
    # The clusters that its labels, and its Pipeline's, tie it to.
    clusters: frozenset[str] = frozenset()
    # Its cluster selector, and its Pipeline's.
    selectors: tuple[View, ...] = ()
    # For what the function works out once and uses for every cluster of a fleet.
    cache: dict[object, Any] = {}
    # The marks of the later steps whose output it will revisit, and whether this is that second visit.
    later_marks: frozenset[str] = frozenset()
    is_revisit: bool = False

    @property
    def mark(self) -> str:
        return f"{self.function.kind}/{self.name}"

    @property
    def config(self) -> Settings:
        return Settings(self.function.kind, self.spec, self.settings, self.directory, self.cache)


class Run(msgspec.Struct):
    caller: Caller
    # Under `render --each-cluster`: the cluster that is being rendered, and all the fleet's, whatever the shard.
    cluster: str | None = None
    fleet: Sequence["Definition"] = ()
    # The whole input, in which the other clusters' definitions find their parts.
    fleet_items: Sequence[KubeObject] = ()
    # Which clusters each object is for.
    audiences: "Audiences | None" = None
    # For each cluster, the steps that address the management cluster.
    fleet_plans: Mapping[str, Sequence[Declaration]] = {}
    # What steps have worked out about the whole fleet. The runs of all its clusters have the same one.
    fleet_cache: dict[object, Any] = {}
    # The items that a step has said are for the management cluster.
    management: set[KubeObject] = set()
    # For what is true of the whole fleet: whichever clusters report it, it is shown once, without their names.
    fleet_results: Results = msgspec.field(default_factory=Results)
    # By `KubeObject.source`, for the sources that are not plain files.
    origins: Mapping[str, Origin] = {}
    # Reads what the output folder holds from the render before this one.
    previous_output: Callable[[], Sequence[KubeObject]] = tuple
    # How many processes a step may use. None for as many as there are CPUs.
    jobs: int | None = 1
    # The configs of the run's steps that read the cluster's definition from a `clusterFile`.
    cluster_file_configs: Sequence[Settings] = ()
    # The marks of the run's steps, and of those that have published.
    marks: set[str] = set()
    publishers: set[str] = set()
    # The last step's, for the next one to go on with.
    inventory: Inventory | None = None
    # Names and namespaces that steps made from decrypted data.
    secret_names: set[str] = set()

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """Return the value for this key, computed only once for all the clusters of a fleet."""
        if key not in self.fleet_cache:
            self.fleet_cache[key] = compute()
        value: T = self.fleet_cache[key]
        return value

    def origin_of(self, item: KubeObject) -> Origin:
        return self.origins.get(item.source) or Origin(item.source)

    def previous_output_of(self, cluster: str) -> Sequence[KubeObject]:
        """Return what the last render wrote for the cluster of this name."""
        if self.audiences:
            return self.audiences.previous_output(cluster)
        from krmkit.definitions import find_definitions

        defined = find_definitions(earlier := self.previous_output())
        return [one.item for one in defined if one.name == cluster] if defined else earlier
