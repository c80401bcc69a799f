"""Divides a fleet's objects and steps among its clusters."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from difflib import get_close_matches

from krm_sdk import KrmError, KubeObject, Location, Results
from krmkit.definitions import find_definitions, is_cluster_api, is_definition
from krmkit.definitions.audiences import Audience, Audiences, Divided
from krmkit.definitions.ownership import Ownership
from krmkit.kube import CLUSTER_API
from krmkit.kube.cluster_labels import CLUSTER_LABELS, CLUSTER_SELECTOR, labelled_clusters
from krmkit.model.resource import Origin
from krmkit.steps.engine.contract import implementation_of
from krmkit.steps.engine.outcome import defined_twice
from krmkit.steps.inputs import Inputs
from krmkit.wording import listing

ObjectKey = tuple[str, str, str, str]


def key_of(item: KubeObject) -> ObjectKey:
    """Return the object's identity on the management cluster, where no namespace means `default`."""
    group, kind, namespace, name = item.identity
    return group, kind, namespace or "default", name


class Fleet:
    def __init__(self, inputs: Inputs) -> None:
        self.results = Results()
        self._origins = inputs.origins
        self.definitions = find_definitions([*inputs.context, *inputs.manifests])
        if not self.definitions:
            raise KrmError("--each-cluster found no cluster definition", advice="add them to the input or a -c file")
        self.clusters = sorted({definition.name for definition in self.definitions})
        self._check_folders()
        self._check_groups([*inputs.context, *inputs.manifests])
        self.results.raise_if_failed()

        # Each copy of a template repeats what has a fixed name there.
        templates = {definition.item.source for definition in self.definitions}
        repeats = self._repeats(item for item in inputs.manifests if item.source in templates and _is_untied(item))
        self.items = [item for item in (*inputs.context, *inputs.manifests) if item not in repeats]
        self.audiences = Audiences(self.definitions, self.items)
        repeats |= self._repeats(item for item in self.audiences.owners if _is_untied(item))
        self.audiences.owners |= self._retired_templates(set(map(key_of, repeats)))
        if not any(implementation_of(step.function).addresses_management for step in inputs.steps):
            self.audiences.owners |= self._namespaces(inputs.manifests)

        # The audience of each manifest.
        self.placed = {item: self._audience_of(item) for item in inputs.manifests if item not in repeats}
        self.manifests = Divided(self.placed.items())
        self.context = Divided((item, self._audience_of(item)) for item in inputs.context)
        steps: list[Audience] = []
        for step in inputs.steps:
            at = Location(kind=step.function.kind, name=step.name)
            steps.append(self.audiences.of_step(step.clusters, step.selectors, at, self.results))
        self.steps = Divided(zip(inputs.steps, steps, strict=True))
        self.results.raise_if_failed()

        # For each cluster that has any, the steps that send objects to the management cluster.
        plans = Divided(
            (step, audience)
            for step, audience in zip(inputs.steps, steps, strict=True)
            if implementation_of(step.function).addresses_management
        )
        self.plans = {name: found for name in self.clusters if (found := tuple(plans.share(name)))}
        self._report_unplanned()
        self.results.raise_if_failed()
        self._warn_of_withheld()
        self._warn_of_unowned()

    def file_of(self, item: KubeObject) -> str:
        return self._origins.get(item.source, Origin("")).file or item.source

    def _audience_of(self, item: KubeObject) -> Audience:
        stated = self.audiences.of_item(item, self.results, by_reference=False)
        return self.audiences.owners.get(item) if stated is None else stated

    def _check_folders(self) -> None:
        # Case is folded, as on the file systems of macOS and Windows.
        folders: dict[str, KubeObject] = {}
        for definition in self.definitions:
            name, item = definition.name, definition.item
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,252}", name):
                problem = f"the name {name!r} cannot name a folder" if name else "this cluster has no name"
                self.results.error(f"{problem}; give it one of letters, digits, '.', '_' and '-'", item)
            elif (first := folders.setdefault(name.casefold(), item)) is not item:
                self.results.error(f"it would share the folder {name} with {first.location}; rename one", item)

    def _check_groups(self, items: Iterable[KubeObject]) -> None:
        """Report a Cluster whose API group is nearly Cluster API's: it would become every other cluster's object."""
        for item in items:
            if item.kind == "Cluster" and item.group != CLUSTER_API and not is_definition(item):
                # An apiVersion with no slash has no group.
                stated = (item.group or item.api_version).lower()
                if get_close_matches(stated, [CLUSTER_API], cutoff=0.8):
                    self.results.error(f"this defines no cluster; did you mean the API group {CLUSTER_API}?", item)

    def _repeats(self, items: Iterable[KubeObject]) -> set[KubeObject]:
        """Return the second and later definitions of each object, and report those that differ from the first."""
        firsts: dict[ObjectKey, KubeObject] = {}
        repeats = set()
        for item in items:
            if item.name and (first := firsts.setdefault(key_of(item), item)) is not item:
                repeats.add(item)
                if item.to_yaml() != first.to_yaml() and item.get() != first.get():
                    self.results.error(defined_twice(self.file_of(first)), item)
        return repeats

    def _retired_templates(self, repeated: Set[ObjectKey]) -> dict[KubeObject, frozenset[str]]:
        """Assign each unused Cluster API template to the only cluster that its file, or else its folder, defines.

        A rollout points a cluster at a new template, and its machines need the old one until they are replaced.
        """
        unused = [
            item
            for item in self.items
            if item.kind.endswith("Template") and is_cluster_api(item) and item not in self.audiences.owners
        ]
        if not unused:
            return {}
        ownership = Ownership(self.items)
        classes = (item for item in self.items if item.kind == "ClusterClass")
        of_classes = {(link.kind, link.name) for item in classes for link in ownership.links_from(item)}
        defined: dict[tuple[str, str], list[str]] = {}
        for definition in self.definitions:
            for place in _places(definition.item):
                defined.setdefault(place, []).append(definition.name)
        found = {}
        for item in unused:
            if _is_untied(item) and key_of(item) not in repeated and (item.kind, item.name) not in of_classes:
                names = next(filter(None, map(defined.get, _places(item))), [])
                if len(names) == 1:
                    found[item] = frozenset(names)
        return found

    def _namespaces(self, manifests: Sequence[KubeObject]) -> dict[KubeObject, frozenset[str]]:
        """Return each Namespace that holds only some of the clusters, with their names. Pruning it deletes them."""
        applied = {item for item in manifests if not item.is_local_config}
        tenants: dict[str, set[str]] = {}
        for definition in self.definitions:
            if definition.item in applied:
                tenants.setdefault(definition.item.namespace, set()).add(definition.name)
        spaces = ((item, tenants.get(item.name, set())) for item in manifests if item.is_kind("Namespace", group=""))
        return {item: frozenset(names) for item, names in spaces if 0 < len(names) < len(self.clusters)}

    def _report_unplanned(self) -> None:
        # These backends have no folders, so all of a cluster's output is applied to the management cluster.
        backends = {getattr(plan.spec, "backend", None) for plans in self.plans.values() for plan in plans}
        report = self.results.warning if backends.isdisjoint(("crs", "caaph")) else self.results.error
        for definition in self.definitions if self.plans else ():
            if definition.name not in self.plans:
                kind = next(iter(self.plans.values()))[0].function.kind
                problem = f"no {kind} step is for this cluster, so nothing delivers its addons"
                report(f"{problem}; widen a step's selector, or label the cluster", definition.item)

    def _warn_of_withheld(self) -> None:
        """Warn of an object whose label or selector keeps it from a cluster that refers to it."""
        served: dict[ObjectKey, set[str]] = {}
        wanted: dict[ObjectKey, tuple[KubeObject, frozenset[str]]] = {}
        for item, audience in self.placed.items():
            if referring := self.audiences.referring_to(item):
                wanted.setdefault(key_of(item), (item, referring))
                served.setdefault(key_of(item), set()).update(referring if audience is None else audience)
        for key, (item, referring) in wanted.items():
            if missing := sorted(referring - served[key]):
                problem = f"its cluster label or selector keeps this from {listing(missing)}, which also uses it"
                self.results.warning(f"{problem}; remove that, or give each cluster an object of its own", item)

    def _warn_of_unowned(self) -> None:
        """Warn of an object that no cluster refers to, but whose kind or file suggests that it is one cluster's."""
        neighbours = Counter(_place(definition.item) for definition in self.definitions)
        for item, audience in self.placed.items() if len(self.clusters) > 1 else ():
            is_credential = item.kind == "Secret" and item.path is not None and neighbours[_place(item)] == 1
            is_part = item.kind.endswith(("Cluster", "ControlPlane")) and is_cluster_api(item)
            if audience is None and (is_credential or is_part):
                problem = "no cluster refers to this, so it counts as every cluster's"
                self.results.warning(f"{problem}; correct the reference, or label it {CLUSTER_LABELS[0]}", item)


def _place(item: KubeObject) -> tuple[str, str]:
    return item.source, item.namespace


def _places(item: KubeObject) -> list[tuple[str, str]]:
    """Return the object's file and that file's folder, each with its namespace. A built object has neither."""
    return [] if item.path is None else [_place(item), (os.path.dirname(item.source), item.namespace)]


def _is_untied(item: KubeObject) -> bool:
    return not (item.is_local_config or labelled_clusters(item) or item.annotation(CLUSTER_SELECTOR) is not None)
