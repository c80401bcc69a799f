"""What rules are run on: a cluster's objects, and the repository around them."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar, cast

import msgspec

from krm_sdk import KubeObject, Location
from krmkit.kube import RELEASE_KINDS
from krmkit.root import Root

from .excuse import Excuse
from .finding import Finding
from .gap import Gap
from .resource import Resource, Unit, UnrenderedChart
from .settings import Settings
from .unread import RARE_IN_CHARTS, Unread, find_unread

T = TypeVar("T")

_INSTALL_CHARTS = ("HelmRelease", "HelmChart", "HelmChartProxy")


class Fleet(msgspec.Struct, frozen=True):
    """The definitions of all clusters, for rules that compare one cluster with the others."""

    # Each cluster's name, with the object that defines it.
    definitions: Sequence[tuple[str, KubeObject]] = ()
    # The objects among which those definitions find their parts.
    items: Sequence[KubeObject] = ()
    # Reads what the last render wrote for the cluster of that name.
    previous_output: Callable[[str], Sequence[KubeObject]] = lambda _: ()


class Repository(msgspec.Struct, eq=False, kw_only=True, dict=True):
    """A Flux or Argo CD repository that was followed. Its paths start at its root."""

    root: Root
    # Every file that git would commit and the config does not exclude, whether or not a unit builds it.
    files: Sequence[str] = ()
    # The files that hold Kubernetes objects, each with whether a unit reached it. Empty if clusters were left out.
    manifests: Mapping[str, bool] = {}
    clusters: Sequence["Cluster"] = ()
    units: Sequence[Unit] = ()
    # Returns whether a URL stands for this repository.
    is_own_url: Callable[[str], bool] = lambda _: False
    # Returns the `schemas.schema.Schema`s that `--schemas` gives for a group, a version and a kind.
    given_schemas: Callable[[str, str, str], Sequence[Any]] = lambda *_: ()
    # What could not be followed, where that belongs to no cluster.
    gaps: list[Gap] = []
    # The syntax error of each file that looks like a cluster definition.
    broken_definitions: list[Finding] = []
    # The files of definitions that may be those of the clusters that have none.
    spare_definitions: list[str] = []
    # The user's excuses and exclusions: all of them, those that match nothing, and those that `--since REV` lacked.
    excuses: Sequence[Excuse] = ()
    unused_excuses: Sequence[Excuse] = ()
    new_excuses: Sequence[Excuse] = ()
    # As `Cluster.checked`, for the rules that read its files.
    checked: dict[str, set[str]] = {}

    @cached_property
    def units_by_declaration(self) -> Mapping[str, list[Unit]]:
        """The units of all clusters, by the kind, namespace and name of the object that declares them."""
        units: dict[str, list[Unit]] = {}
        for unit in self.units:
            units.setdefault(str(unit.declared_by.item.location) if unit.declared_by else "", []).append(unit)
        return units


class Cluster(msgspec.Struct, eq=False, dict=True):
    """The objects of one cluster. A function's flat list is one too, and so is a whole repository, with no objects."""

    name: str = ""
    # What is applied to it.
    resources: list[Resource] = []
    # What rules read besides, as local config: its definition, values files, and what other clusters hold for it.
    companions: list[Resource] = []
    # The resources that define other clusters, as on a management cluster.
    other_definitions: set[Resource] = set()
    # None for a flat list, of which it is not known what else the cluster gets, nor what its manager does.
    repository: Repository | None = None
    # Where its units start. Empty for a cluster that units reach through a kubeconfig or a destination.
    entries: list[str] = []
    units: list[Unit] = []
    # The file of its definition, if it was paired with one.
    definition_file: str = ""
    # Whether it has no use for a definition, or the config says that it has none.
    needs_no_definition: bool = False
    # Whether it stands for clusters that the repository does not name.
    is_unknown: bool = False
    # The errors of its units' builds, and what could not be followed.
    failures: list[Finding] = []
    gaps: list[Gap] = []
    # Each unit that was declared again, with that second declaration's unit, which was not followed.
    repeats: list[tuple[Unit, Unit]] = []
    fleet: Fleet = Fleet()
    settings: Settings = msgspec.field(default_factory=Settings)
    # The files to judge as they lie on disk, and the root within which they are read, if there is one.
    files: Sequence[str] = ()
    root: Root | None = None
    # Returns the `sops.source_files.SourceFiles` that a resource was built from.
    source_files: Callable[[Resource], Any] = lambda _: None
    # Whether the manager gets these objects as they are, and not the files that they were built from.
    is_prebuilt: bool = False
    # Whether an edit may rest only on what the repository states, and not on a tool's default range.
    stated_only: bool = False
    # What a DecryptSops step reported of it.
    decryption: list[Finding | Gap] = []
    # For each topic in which a rule really compared something, the things to name in the summary.
    checked: dict[str, set[str]] = {}

    @cached_property
    def seen(self) -> list[Resource]:
        """The companions and the resources, without other clusters' definitions."""
        return [*self.companions, *(one for one in self.resources if one not in self.other_definitions)]

    @cached_property
    def items(self) -> list[KubeObject]:
        return [resource.item for resource in self.seen]

    @cached_property
    def unrendered_charts(self) -> list[UnrenderedChart]:
        """The charts that give it objects which are not among its resources."""
        rendered = {unit.declared_by for unit in self.units if unit.is_release and unit.is_built}
        releases = (one.item for one in self.resources if one.item.kind in _INSTALL_CHARTS and one not in rendered)
        charts = [_chart_of(item) for item in releases if item.group == RELEASE_KINDS[item.kind]]
        return charts + [chart for unit in self.units for chart in unit.unrendered_charts]

    @property
    def is_whole_repository(self) -> bool:
        return self.repository is not None and not self.name

    @cached_property
    def unread(self) -> list[Unread]:
        """The Kustomizations, Applications, releases and sets of which not every object is known."""
        return list(find_unread(self.resources, self.units, self.gaps))

    @cached_property
    def is_bootstrapped(self) -> bool:
        """Whether its units start at an entry folder or at a declaration that applies itself, and that was built."""
        roots = [unit for unit in self.units if not unit.declared_by or unit.declared_by.file in unit.files]
        is_own = bool(self.repository and self.entries and not self.is_unknown)
        return is_own and bool(roots) and all(one.is_built and (one.declared_by or not one.is_partial) for one in roots)

    def is_complete(self, kind: str, *, besides: Resource | None = None) -> bool:
        """Return whether every object of this kind on the cluster is known, apart from what `besides` would apply."""
        return (
            self.is_bootstrapped
            and (kind in RARE_IN_CHARTS or not self.unrendered_charts)
            and not any(one.may_apply(kind) for one in self.unread if one.declaration is not besides)
        )

    def once(self, read: Callable[["Cluster"], T]) -> T:
        """Return what a reader makes of this cluster. The rules that share a reader share its result."""
        if read not in self._known:
            self._known[read] = read(self)
        return cast(T, self._known[read])

    def provide(self, read: Callable[["Cluster"], T], value: T) -> None:
        """Have the rules get this value in place of the reader's own."""
        self._known[read] = value

    def note_checked(self, topic: str, *names: str) -> None:
        self.checked.setdefault(topic, set()).update(names)

    def resource_at(self, at: Location) -> Resource | None:
        """Return the resource that a location lies in."""
        if at.kind not in self._known:
            resources = (one for one in (*self.companions, *self.resources) if one.item.may_contain(at.kind))
            places = ((one.item.location, one) for one in resources)
            self._known[at.kind] = {(own.file, own.kind, own.namespace, own.name): one for own, one in places}
        found: Resource | None = self._known[at.kind].get((at.file, at.kind, at.namespace, at.name))
        return found

    def resource_of(self, item: KubeObject) -> Resource:
        """Return a resource from the same file and build as this object, which may be a copy."""
        return self._by_source.get(item.source) or Resource(item, item.source)

    def may_hold_variables(self, item: KubeObject) -> bool:
        """Return whether a `${VAR}` in the object may yet be filled in by its manager."""
        unit = self.resource_of(item).unit if self.repository else None
        # Where the decryption is not known, neither is what else the manager does.
        return self.repository is not None and not (unit and unit.variables is None and unit.is_decrypted is not None)

    @cached_property
    def _known(self) -> dict[object, Any]:
        return {}

    @cached_property
    def _by_source(self) -> Mapping[str, Resource]:
        return {resource.item.source: resource for resource in (*self.companions, *self.resources)}


def _chart_of(release: KubeObject) -> UnrenderedChart:
    def first(*paths: str) -> str:
        values = (field.get() for path in paths for field in release.find(path))
        return next((value for value in values if value and isinstance(value, str)), "")

    name = first("spec.chart.spec.chart", "spec.chartRef.name", "spec.chartName", "spec.chart")
    namespace = first("spec.targetNamespace", "spec.namespace", "metadata.namespace")
    return UnrenderedChart(name.rstrip("/").rpartition("/")[2], namespace)
