"""What the steps of one run share."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from krm_sdk import KubeObject, Results

from .caller import Caller
from .inventory import Inventory

if TYPE_CHECKING:
    from krmkit.definitions import Definition
    from krmkit.definitions.audiences import Audiences

    from .step import Declaration

# The folder, beside the clusters' own, for what they share. No cluster's name starts with an underscore.
SHARED = "_shared"


class Origin(msgspec.Struct, frozen=True):
    """Where an object comes from."""

    # The file in which it is written. Empty if there is none, as for stdin.
    file: str
    # The kustomization or chart folder whose build rewrote it. Empty if it was read as it stands.
    build: str = ""
    # Whether the manager that applies it will decrypt it. None if that is not known.
    is_decrypted_later: bool | None = None
    # Whether a `${VAR}` in it is known to reach the cluster as it stands.
    is_literal: bool = False


class Repository(msgspec.Struct, frozen=True):
    """What `krmkit check` was pointed at."""

    root: str
    # From the root, whether or not a unit builds them. Only one run of a check is given any.
    files: Sequence[str]
    # Whether a URL stands for this repository.
    is_own_url: Callable[[str], bool] = lambda _: False


class Coverage(msgspec.Struct):
    """What the steps have looked at, for the summary of `krmkit check`."""

    addons: set[str] = set()
    encrypted_files: set[str] = set()
    # What could not be checked, with the reason.
    gaps: dict[str, str] = {}
    # Whether a step would have checked more with a cluster definition.
    lacks_definition: bool = False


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
    fleet_plans: Mapping[str, Sequence["Declaration"]] = {}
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
    repository: Repository | None = None
    # Whether a step may make only the edits that the repository states, and none that rests on a tool's default range.
    stated_only: bool = False
    # How many processes a step may use. None for as many as there are CPUs.
    jobs: int | None = 1
    coverage: Coverage = msgspec.field(default_factory=Coverage)
    # The marks of the run's steps, and of those that have published.
    marks: set[str] = set()
    publishers: set[str] = set()
    # The last step's, for the next one to go on with.
    inventory: Inventory | None = None
    # Names and namespaces that steps made from decrypted data.
    secret_names: set[str] = set()

    def origin_of(self, item: KubeObject) -> Origin:
        return self.origins.get(item.source) or Origin(item.source)
