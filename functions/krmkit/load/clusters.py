"""Sorts the trees' objects into clusters, and finds the cluster definitions."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from krm_sdk import KrmError, KubeObject
from krmkit.definitions import CONTROL_PLANES, Definition, describe, find_definitions, is_definition
from krmkit.definitions.files import patches_among
from krmkit.definitions.k3s import drop_ins_among
from krmkit.definitions.ownership import Ownership
from krmkit.kube import ARGO
from krmkit.model.cluster import Cluster
from krmkit.model.resource import Resource, Unit

from .argo.destinations import destination_of, is_unknown_destination
from .checkout import Checkout, is_within
from .cluster_names import names_of
from .flux.units import remote_cluster
from .walk import Tree


class DeployedCluster(Cluster, eq=False):
    """A cluster while its repository is loaded, with its definition."""

    definition: "Candidate | None" = None
    # Whether the config lists it, so that having no definition is meant.
    is_settled: bool = False
    # Whether it holds nothing but Argo CD's declarations for other clusters.
    is_hub: bool = False
    # Whether it has its definition only for want of another, though that has another name or lies deep in a folder.
    is_paired_by_default: bool = False
    # They are not among its `resources`, which hold the Applications that they make.
    application_sets: list[Resource] = []

    def settle(self, context: Sequence[KubeObject]) -> None:
        """Add its definition and the config's other documents to its companions, and set other definitions apart."""
        parts, applied = self.definition.parts if self.definition else [], set(self.resources)
        others = [*self.resources, *self.companions, *(Resource(item, item.source) for item in context)]
        defining = {part.item for part in parts}
        theirs = {one for one in others if is_definition(one.item)}
        # With no definition, a lone control plane would be taken for one.
        theirs |= {one for one in others if theirs and one.item.kind in CONTROL_PLANES}
        self.other_definitions = {one for one in theirs if one.item not in defining}
        rest = (one for one in others if one.item not in defining and one not in theirs)
        installs = any(one.item.group != ARGO or one.item.may_contain("chart", "helm") for one in self.resources)
        self.is_hub = bool(self.entries) and not (installs or self.companions or self.definition)
        self.needs_no_definition = self.is_settled or self.is_hub
        self.definition_file = self.definition.file if self.definition else ""
        self.companions = [
            replace(one, item=one.item.as_local_config()) for one in (*parts, *rest) if one not in applied
        ]


class Candidate(msgspec.Struct, eq=False):
    """A cluster definition, with the objects that complete it."""

    definition: Definition
    file: str
    parts: list[Resource]
    # Whether a unit applies it, as on a management cluster.
    is_applied: bool = False

    @property
    def identity(self) -> tuple[str, str]:
        return self.file, str(self.definition)

    @property
    def is_for_tests(self) -> bool:
        """Whether it defines a kind cluster, which is usually there for the repository's own tests."""
        return self.definition.item.group == "kind.x-k8s.io"


def sort_into_clusters(trees: Sequence[Tree], names: Sequence[str]) -> list[DeployedCluster]:
    """Return the clusters that the trees' objects are applied to. `names` has each tree's own cluster."""
    clusters: dict[str, DeployedCluster] = {}

    def cluster_named(name: str) -> DeployedCluster:
        return clusters.setdefault(name, DeployedCluster(name, is_unknown=is_unknown_destination(name)))

    for tree, home in zip(trees, names, strict=True):
        cluster = cluster_named(home)
        cluster.entries += tree.entries
        cluster.failures += tree.failures
        cluster.gaps += tree.gaps.values()
        cluster.repeats += tree.repeats
    for tree, home in zip(trees, names, strict=True):
        placed = [(unit.cluster, resource) for unit in tree.units for resource in unit.resources] + tree.loose
        for holder, resource in placed:
            item = resource.item
            # A release is checked with the cluster that it is installed on.
            if item.is_kind("Application", group=ARGO):
                cluster_named(destination_of(item) or holder or home).resources.append(resource)
            elif item.kind == "HelmRelease" and (remote := remote_cluster(item)):
                cluster_named(remote).resources.append(resource)
                sources = (
                    (holder, entry.get_str("kind", default=""), item.namespace, entry.get_str("name", default=""))
                    for entry in item.each("spec", "valuesFrom")
                )
                cluster_named(remote).companions += [tree.known[key] for key in sources if key in tree.known]
            elif item.is_kind("ApplicationSet", group=ARGO):
                cluster_named(holder or home).application_sets.append(resource)
            else:
                cluster_named(holder or home).resources.append(resource)
        for unit in tree.units:
            cluster_named(unit.cluster or home).companions += unit.companions
            cluster_named(unit.cluster or home).units.append(unit)
    for cluster in clusters.values():
        cluster.companions = list(
            {resource.item.source + resource.item.name: resource for resource in cluster.companions}.values()
        )
    return list(clusters.values())


def name_clusters(trees: Sequence[Tree], checkout: Checkout, *, merge: bool) -> list[str]:
    """Return a cluster name for each tree.

    With `merge`, Argo CD's root Applications may share one name.
    """
    folders = [os.path.dirname(tree.entry) if checkout.root.is_file(tree.entry) else tree.entry for tree in trees]
    # Files of one folder that are trees of their own are told apart by their names.
    counts = Counter(folders)
    folders = [
        os.path.splitext(tree.entry)[0] if counts[folder] > 1 and tree.entry != folder else folder
        for tree, folder in zip(trees, folders, strict=True)
    ]
    argo = [
        tree for tree in trees if all(isinstance(root, Resource) and root.item.group == ARGO for root in tree.start)
    ]
    folder_of = dict(zip(trees, folders, strict=True))
    others = [folder_of[tree] for tree in trees if tree not in argo]
    # Roots that are all filed under `clusters/NAME` are for those clusters, whatever they install.
    filed: dict[str, list[Tree]] = {}
    for tree in argo:
        found = re.match(r"(.*/)?clusters/[^/]+", folder_of[tree])
        filed.setdefault(found[0] if found else "", []).append(tree)
    is_filed = len(filed) > 1 and "" not in filed
    for group in filed.values() if is_filed else [argo]:
        if merge and group and not _collide(group):
            shared = os.path.commonpath([folder_of[tree] for tree in group])
            folder_of |= dict.fromkeys(group, others[0] if len(others) == 1 and not is_filed else shared)
    folders = list(folder_of.values())
    names = names_of(folders)
    return [names[folder] for folder in folders]


def _collide(trees: Sequence[Tree]) -> bool:
    """Return whether two trees install something of one name, which they could not on one cluster."""
    counts: Counter[tuple[str, ...]] = Counter()
    for tree in trees:
        applied = [applied for unit in tree.units if not unit.cluster for applied in unit.resources]
        items = [member.item for member in (*applied, *(member for _, member in tree.loose))]
        names: set[tuple[str, ...]] = {item.identity for item in items if _is_installed_once(item)}
        counts.update(names.union(*(_inflated_charts(unit) for unit in tree.units if not unit.cluster)))
    return any(count > 1 for count in counts.values())


def _inflated_charts(unit: Unit) -> Iterator[tuple[str, ...]]:
    """Yield the namespace, chart and release of each of a unit's `helmCharts`."""
    default = unit.declared_by.item.get_text("spec", "destination", "namespace") if unit.declared_by else None
    for item in (member.item for member in unit.companions if member.item.is_list("helmCharts")):
        for chart in item.each("helmCharts"):
            namespace = item.get_text("namespace") or chart.get_text("namespace") or default
            yield namespace or "", chart.get_text("name") or "", chart.get_text("releaseName") or ""


def _is_installed_once(item: KubeObject) -> bool:
    """Return whether one cluster can have this object only once. Two roots may well share a ConfigMap."""
    if item.kind in ("Application", "DaemonSet", "Installation"):
        return True
    return item.kind in ("HelmRelease", "HelmChart", "Deployment", "StatefulSet") and bool(item.namespace)


def find_candidates(checkout: Checkout, clusters: Sequence[DeployedCluster]) -> list[Candidate]:
    """Return every cluster definition, as a unit builds it or else as it is written."""
    found: list[Candidate] = []
    for cluster in clusters:
        found += candidates_among(cluster.resources, is_applied=True)
    built = {candidate.file for candidate in found}
    read = {
        file for cluster in clusters for resource in cluster.resources if resource.unit for file in resource.unit.files
    }
    for file, items in checkout.definition_files.items():
        if file not in built and file not in read:
            written = candidates_among([Resource(item, file) for item in items])
            # One whose name is yet to be filled in is a template.
            found += [one for one in written if "${" not in one.definition.name or not one.definition.item.kind]
    return _distinct(found, {cluster.name for cluster in clusters})


def _distinct(candidates: Sequence[Candidate], clusters: set[str]) -> list[Candidate]:
    """Return the definitions without their patches, and with only one of those that say the same of a cluster."""
    # The folders of the tools' own files that name their cluster, as a talconfig.yaml does.
    whole = {
        (other.definition.kind_name, os.path.dirname(other.file) or ".")
        for other in candidates
        if other.definition.name and not other.definition.item.kind
    }
    items = [candidate.definition.item for candidate in candidates]
    parts = drop_ins_among(items) | patches_among(items)
    distinct: dict[object, Candidate] = {}
    for candidate in (one for one in candidates if one.definition.item not in parts):
        definition = candidate.definition
        is_fragment = not (definition.name or definition.item.kind)
        if is_fragment and any(tool == definition.kind_name and is_within(candidate.file, top) for tool, top in whole):
            continue
        key: object = candidate
        with suppress(KrmError):
            facts = describe(definition, [part.item for part in candidate.parts])
            # An Ansible inventory may state the cluster's logins, and no range.
            has_logins = len(candidates) == 1 and definition.kind_name == "k3s" and definition.item.may_contain("oidc-")
            if is_fragment and not (facts.pods or facts.services or has_logins):
                continue
            # Two clusters often have a tool's default name and ranges.
            is_clear = len(clusters) == 1 or not clusters.isdisjoint(definition.aliases)
            folder = "" if is_clear else os.path.dirname(candidate.file)
            ranges = (tuple(map(str, ranges)) for ranges in (facts.pods, facts.services))
            key = folder, definition.item.namespace, definition.name, *ranges
        distinct.setdefault(key, candidate)
    return list(distinct.values())


def candidates_among(objects: Sequence[Resource], *, is_applied: bool = False) -> list[Candidate]:
    by_item = {resource.item: resource for resource in objects}
    definitions = find_definitions(by_item)
    ownership, defining = Ownership(list(by_item)), {definition.item for definition in definitions}

    def parts_of(definition: Definition) -> list[KubeObject]:
        if is_applied:
            return ownership.parts_of(definition)
        return [item for item in by_item if item is definition.item or item not in defining]

    return [
        Candidate(
            definition, by_item[definition.item].file, [by_item[item] for item in parts_of(definition)], is_applied
        )
        for definition in definitions
    ]


def free_among(candidates: Sequence[Candidate], clusters: Sequence[DeployedCluster]) -> list[Candidate]:
    taken = {cluster.definition.identity for cluster in clusters if cluster.definition}
    return [candidate for candidate in candidates if candidate.identity not in taken]
