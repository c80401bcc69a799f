"""One run of the addons' modules, with its edits and findings."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from msgspec.structs import replace

from krm_sdk import KrmError, KubeObject, Location, View
from krmkit.known_addons import Addon
from krmkit.kube.key_path import KeyPath
from krmkit.kube.references import Index
from krmkit.model.finding import Finding, findings_of
from krmkit.model.gap import Gap

from .changes import FieldChanges
from .editable import OPT_OUT_HINT, Editable, is_opted_out
from .network import ClusterNetwork
from .spec import Spec


class Injection:
    """The edits and findings of one run of the addons' modules over copies of some objects.

    The `networks` rules report them. inject-cidrs then gives the real objects the content of the edited copies.
    """

    def __init__(self, items: list[KubeObject], network: ClusterNetwork, index: Index | None = None) -> None:
        """Start a run over the items. Give an `index` if their references may lead to other objects."""
        self.items = items
        self.network = network
        self.spec = network.subject.settings.spec_of(Spec)
        self.repository = network.subject.repository
        self.index = index or Index(items)
        self.changes = FieldChanges(network.subject)
        # The addons' settings that cannot take the cluster's networks, and what could not be checked.
        self.conflicts: list[Finding | Gap] = []
        # The settings that disagree with the cluster, and that no edit can correct.
        self.manual_changes: list[Finding] = []
        self.target_faults: list[Finding | Gap] = []
        # The ClusterResourceSets, HelmChartProxies and ApplicationSets that may serve other clusters too.
        self.shared: dict[KubeObject, list[KubeObject]] = {}
        # The load balancer pools among Helm values.
        self.pools: list[tuple[str, Editable]] = []
        # The passes over the manifests that ClusterResourceSets hold as text. Each can `place` a location in here.
        self.embedded: list[Injection] = []
        self.place: Callable[[Location], Location] = lambda at: at
        # The pass over the rest of the list, if this one is over what later steps generated.
        self.earlier: Injection | None = None
        # The objects that were recognised, by the name of their addon.
        self.addons: dict[str, list[KubeObject]] = {}
        # The objects that an addon's module has read.
        self.claimed: set[KubeObject] = set()
        # The same for Helm values, each with its addon and its path in the object that holds it.
        self.claimed_values: dict[KubeObject, list[tuple[str, KeyPath]]] = {}
        # The objects that may hold any range: they are for another cluster, or for an addon that has opted out.
        self.exempt: set[KubeObject] = set()
        # The fields that targets have set, each with the target and its value.
        self.written: dict[tuple[KubeObject, KeyPath], tuple[str, str]] = {}
        # What holds those fields, each with one of the targets.
        self.written_within: dict[tuple[KubeObject, KeyPath], str] = {}
        # The numbers of the targets that selected something.
        self.selecting_targets: set[int] = set()
        # The ConfigMaps that each recognised workload reads.
        self.mounts: dict[KubeObject, dict[KubeObject, None]] = {}

    def edit(self, item: KubeObject, view: View | None = None) -> Editable:
        """Return the item for an addon's module to edit."""
        self.claimed.add(item)
        return Editable(item, view or item, self.changes)

    def takes(self, item: KubeObject, addon: Addon) -> bool:
        """Note that the item is this addon's, and return whether the addon's module may run."""
        self.addons.setdefault(addon.name, []).append(item)
        return not is_opted_out(item) and self.network.is_known

    @contextmanager
    def collecting(self, into: list[Finding | Gap] | None = None) -> Iterator[None]:
        """Record an error of the block and go on, so that one addon's fault does not hide the next one's."""
        try:
            yield
        except KrmError as error:
            (self.conflicts if into is None else into).extend(findings_of(error))

    def conflict(self, problem: str, at: Location, *, advice: str) -> None:
        self.conflicts.append(Finding(problem=problem, advice=advice, at=at))

    def needs_hand_edit(self, problem: str, at: Location, *, advice: str) -> None:
        self.manual_changes.append(Finding(problem=problem, advice=advice, at=at))

    def cannot_tell(self, why: str, at: Location, *, advice: str = "", blocks: bool = False) -> None:
        self.conflicts.append(Gap(why=why, advice=advice, at=at, blocks=blocks))

    def cannot_read(self, item: KubeObject, why: str, at: Location) -> None:
        """Note an addon whose settings are not known, unless a target selects the object."""
        if item not in self.targeted:
            self.cannot_tell(why, at, advice=f"name its fields in spec.targets, or {OPT_OUT_HINT}", blocks=True)

    @cached_property
    def targeted(self) -> set[KubeObject]:
        """The objects that a target selects, whose settings are thus the user's to name."""
        from krmkit.kube.selection import SelectorIndex

        index = SelectorIndex(self.items)
        return {item for target in self.spec.targets for item in index.matching(target.select)}

    def in_all(self, find: "Callable[[Injection], Iterable[Finding | Gap]]") -> Iterator[Finding | Gap]:
        """Yield what is found here and in embedded manifests, but for the faults of fields that are not known."""
        for part in (self, *self.embedded):
            for found in find(part):
                if (at := part.place(found.at)) not in self.changes.unknown or isinstance(found, Gap):
                    yield replace(found, at=at)
