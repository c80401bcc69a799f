"""Finds the cluster definitions in a list, and picks one."""

from collections.abc import Iterable
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location
from krmkit.kube.cluster_labels import CLUSTER_LABELS, labelled_clusters
from krmkit.kube.names import original_namespace
from krmkit.wording import listing

from . import k3s, talos
from .kinds import KINDS, kind_of
from .readers import field

_LISTED = 20


class Definition(NamedTuple):
    """An object that defines a cluster. `name` is empty if it has none."""

    name: str
    item: KubeObject

    @property
    def labels(self) -> dict[str, str]:
        """The labels that a cluster selector sees: the definition's, and its name as krmkit.dev/cluster."""
        return self.item.labels | {CLUSTER_LABELS[0]: self.name}

    @property
    def kind_name(self) -> str:
        """The object's kind, or for a file with no kind, the tool's name."""
        return self.item.kind or (kind.tool if (kind := kind_of(self.item)) else "")

    def __str__(self) -> str:
        return "/".join(filter(None, [self.kind_name, self.item.namespace, self.name]))

    @property
    def aliases(self) -> list[str]:
        """The cluster's names: its own, those from before kustomize's prefixes, and any other that it states."""
        kind = kind_of(self.item)
        stated = field(self.item, kind.alias).get_str() if kind and kind.alias else None
        names = [self.name, *self.item.names, stated, *sorted(labelled_clusters(self.item))]
        return list(dict.fromkeys(filter(None, names)))

    def answers_to(self, name: str) -> bool:
        """Return whether `[KIND/][NAMESPACE/]NAME` names this cluster, before or after kustomize's changes."""
        scope, _, last = name.rpartition("/")
        kind, spaces = self.kind_name, (self.item.namespace, original_namespace(self.item))
        return last in self.aliases and scope in ("", kind, *spaces, *(f"{kind}/{space}" for space in spaces))


def is_definition(item: KubeObject) -> bool:
    return kind_of(item) is not None


def find_definitions(items: Iterable[KubeObject]) -> list[Definition]:
    """Return the cluster definitions, local config included. Only names are read, so a bad range is no error."""
    names = {"", *(name for name, _ in KINDS)}
    found = [(item, kind) for item in items if item.kind in names and (kind := kind_of(item))]
    # Newer Talos moves the network into a second document of the same file: the two are one cluster.
    moved = {item.source for item, _ in found if item.kind == "KubeNetworkConfig"}
    drop_ins = k3s.drop_ins_among(item for item, _ in found)
    return [
        Definition(item.name or (field(item, kind.name).get_str(default="") if kind.name else ""), item)
        for item, kind in found
        if item not in drop_ins
        if not (kind is talos.MACHINE and item.source in moved and not item.has("cluster", "network", "podSubnets"))
    ]


def choose_definition(items: Iterable[KubeObject], name: str | None, at: Location) -> Definition | None:
    """Return the definition of that name, or the only one. `at` is the setting that chooses."""
    found = find_definitions(items)
    chosen = [definition for definition in found if definition.answers_to(name)] if name else found
    # A definition's own name comes before a name that another one gives.
    chosen = [
        definition for definition in chosen if name and name.rpartition("/")[2] in definition.item.names
    ] or chosen
    if len(chosen) > 1:
        fix = f"{name} fits them all, so write one as it is listed here" if name else "set spec.cluster to one of them"
        raise KrmError(f"found {len(chosen)} cluster definitions: {listing(chosen, _LISTED)}", at, advice=fix)
    if name and not chosen:
        raise not_found(name, found, at)
    return chosen[0] if chosen else None


def not_found(name: str, found: list[Definition], at: Location) -> KrmError:
    fix = f"choose one of {listing(found, _LISTED)}" if found else "the list has none, so add the cluster's definition"
    return KrmError(f"no cluster definition is named {name}", at, advice=fix)
