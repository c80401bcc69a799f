"""An object as its manager applies it, and the unit that builds it."""

from collections.abc import Hashable, Iterator
from contextlib import suppress

import msgspec

from krm_sdk import KrmError, KubeObject, Location, View
from krmkit.kube import ARGO
from krmkit.kube.key_path import KeyPath


class Origin(msgspec.Struct, frozen=True):
    """Where the objects of one source come from, in a run of steps."""

    # The file in which they are written. Empty if there is none, as for stdin.
    file: str
    # The kustomization or chart folder whose build rewrote them. Empty if they were read as they stand.
    build: str = ""


class Resource(msgspec.Struct, eq=False):
    """An object after patches and substitution, with where it comes from."""

    item: KubeObject
    # The file in which it is written. Empty if that is not known.
    file: str
    # None for an object that is taken as it is written, such as an entry point or a cluster definition.
    unit: "Unit | None" = None
    # The object before its variables were filled in, if it has any.
    template: KubeObject | None = None
    # The first use, in the template, of each variable that has neither a value nor a default.
    unset_variables: dict[str, Location] = {}
    # The words that variables from a Secret put into it, which no message may show.
    secret_words: frozenset[str] = frozenset()
    # The ApplicationSet or ResourceSet that made it, the field of its template, and the files of its parameters.
    made_from: "Resource | None" = None
    made_at: KeyPath = ("spec", "template")
    parameter_files: tuple[str, ...] = ()
    # Its fields that depend on parameters from outside the repository. They hold their templates.
    unknown: frozenset[KeyPath] = frozenset()
    # The name of the chart that rendered it. Its `file` is then the template, or what names a remote chart.
    chart: str = ""
    # The values that the chart makes up anew on each render, as `randAlphaNum`, `genCA` and `now` do.
    made_up: frozenset[KeyPath] = frozenset()
    # Whether the chart was rendered without some of its values, so that any field may differ on the cluster.
    lacks_values: bool = False
    # A Secret with the variables in its values filled in too. `item` keeps those, so that rules see a placeholder.
    applied: KubeObject | None = None

    @property
    def namespace(self) -> str:
        """The namespace that it is applied to, which Argo CD and Helm give to an object that has none."""
        declaration = self.unit.declared_by if self.unit else None
        if self.item.is_cluster_scoped:
            return ""
        return self.item.namespace or (target_namespace(declaration.item) if declaration else "")

    @property
    def release(self) -> "Resource | None":
        """The HelmRelease for which Helm installs it. No Kustomization decrypts, fills in or prunes it."""
        return self.unit.declared_by if self.unit and self.unit.is_release else None

    @property
    def build(self) -> str:
        """The folder of the kustomization or chart that rewrote it. Empty if it was read as it stands."""
        return self.unit.folder if self.unit and self.unit.is_kustomized else ""


class Variable(msgspec.Struct, frozen=True):
    """A variable of Flux's `postBuild`, and the field that defines it."""

    # None if it is encrypted.
    value: str | None
    holder: Resource
    path: KeyPath


class Variables(msgspec.Struct, frozen=True):
    """All the variables of one Flux Kustomization."""

    defined: dict[str, Variable]
    # Whether a source that is not in the repository may define more.
    is_open: bool

    def value_of(self, name: str) -> str | None:
        """Return a variable's value: empty if it is unset, and None if it is unknown."""
        return self.defined[name].value if name in self.defined else None if self.is_open else ""


class GivenValues(msgspec.Struct, frozen=True):
    """A document of a chart's values, or with `path` one value, and the object or the file that holds it."""

    holder: Resource
    view: View
    path: KeyPath = ()

    @classmethod
    def of_file(cls, item: KubeObject) -> "GivenValues":
        return cls(Resource(item, item.source), item)


class UnrenderedChart(msgspec.Struct, frozen=True):
    """A chart, or a chart's dependency, that is installed and whose objects are not known."""

    # Empty if the repository does not say.
    name: str
    # The namespace of its release. Empty if that is not known.
    namespace: str = ""


class Need(msgspec.Struct, frozen=True):
    """A setting of Argo CD without which a unit does not build, and the line that calls for it."""

    setting: str
    at: Location
    # Whether any file of the repository sets it, applied or not.
    is_written: bool


class Unit(msgspec.Struct, eq=False, kw_only=True):
    """One build: an entry folder, a Flux Kustomization, one source of an Application, or a HelmRelease's chart."""

    name: str
    folder: str
    # The remote cluster that it is applied to. Empty for the cluster of its entry point.
    cluster: str = ""
    # Units with equal recipes have equal builds.
    recipe: Hashable = None
    declared_by: Resource | None = None
    # For an entry folder: the Kustomization that a FluxInstance makes for it, if the instance's patches add to that.
    synced_by: Resource | None = None
    # Whether its manager decrypts it. None if that is not known.
    is_decrypted: bool | None = None
    is_kustomized: bool = True
    needs: list[Need] = []
    variables: Variables | None = None
    resources: list[Resource] = []
    # Values files and the like, which rules read and no manager applies.
    companions: list[Resource] = []
    # Every file that its build read, and the kustomizations among those, the outermost first.
    files: list[str] = []
    kustomizations: list[str] = []
    # The entries of those that were not fetched, and their fields that count for nothing.
    remote_entries: list[Location] = []
    dropped_fields: list[Location] = []
    # False if its manager would refuse it. It may still have the resources that its fault does not touch.
    is_built: bool = False
    # Whether its build left out something other than a chart, such as a remote base.
    is_partial: bool = False
    # The charts whose objects are missing from `resources`.
    unrendered_charts: list[UnrenderedChart] = []
    # The values that objects give its chart. They win over those of files.
    values: list[GivenValues] = []

    @property
    def all_values(self) -> list[GivenValues]:
        """The values that the repository gives its charts, in files and in objects. Later ones win."""
        files = (one for one in self.companions if not one.file.endswith(("Chart.yaml", "requirements.yaml")))
        return [
            GivenValues(one, view)
            for one in files
            for view in (one.item.find("helmCharts.*.valuesInline") if one.item.has("helmCharts") else [one.item])
        ] + self.values

    @property
    def is_release(self) -> bool:
        """Whether it is the chart of a HelmRelease. One that is not fetched has no unit."""
        return self.declared_by is not None and self.declared_by.item.kind == "HelmRelease"

    @property
    def lineage(self) -> str:
        """The names of the units that lead to this one, from the entry point down."""
        return " -> ".join(unit.name for unit in reversed([self, *self.ancestors()]))

    def ancestors(self) -> Iterator["Unit"]:
        """Yield the unit that applies this one's declaration, and so on up to an entry point."""
        unit = self
        while unit.declared_by and unit.declared_by.unit:
            unit = unit.declared_by.unit
            yield unit


def target_namespace(app: KubeObject) -> str:
    """Return the namespace into which a Kustomization, a release or an Application puts its objects."""
    field = ("destination", "namespace") if app.group == ARGO else ("targetNamespace",)
    with suppress(KrmError):
        return app.get_text("spec", *field) or (app.namespace if app.kind == "HelmRelease" else "")
    return ""
