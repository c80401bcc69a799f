"""The objects that a cluster has: those that are applied, and those that controllers make."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from krmkit.kube import FLUX_BOOTSTRAP, FLUX_SOURCE_KINDS
from krmkit.model.cluster import Cluster
from krmkit.model.resource import Resource
from krmkit.sops import is_ciphertext

from .makers import BUILT_IN, made_by
from .reference import UNKNOWN, Reference, describe, text_at

# A cluster lists these if they deploy to it, though another cluster may hold them.
_DEPLOYERS = ("HelmRelease", "Application", "ApplicationSet")
_SOURCE_KEYS = ("kind", "namespace", "name")


class Entry(NamedTuple):
    kind: str
    # Empty for any.
    namespace: str
    name: str
    # The object itself, or the one that it is made of. None for one that is there from the start.
    origin: Resource | None = None

    def __str__(self) -> str:
        return describe(self.kind, self.namespace, self.name)

    def is_in(self, namespace: str) -> bool:
        return self.namespace == namespace or not (namespace and self.namespace)

    @property
    def is_declared(self) -> bool:
        return self.origin is not None and self.origin.item.kind == self.kind


class Known:
    """A cluster's objects by kind and name. Get it with `cluster.once(Known)`."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._names: dict[str, dict[str, list[Entry]]] = {}
        self._globs: dict[str, list[Entry]] = {}
        for kind, namespace, name in BUILT_IN:
            self._add(Entry(kind, namespace, name))
        for resource in self.held:
            item, namespace = resource.item, resource.namespace
            # kustomize corrects references to an old name only after functions have run.
            for name in item.names:
                self._add(Entry(item.kind, namespace, name, resource))
        for resource in dict.fromkeys([*self.held, *cluster.resources]):
            for made in made_by(resource.item, resource.namespace):
                self._add(Entry(*made, resource))
        for entry in self._bootstrapped():
            self._add(entry)

    @cached_property
    def held(self) -> list[Resource]:
        """The objects in this cluster's API server. A release for another cluster is among them."""
        units = set(self.cluster.units)
        listed = (one for one in self.cluster.resources if one.item.kind and not one.item.is_local_config)
        own = [one for one in listed if not (units and one.unit and one.item.kind in _DEPLOYERS)]
        return own + [one for unit in self.cluster.units for one in unit.resources if one.item.kind in _DEPLOYERS]

    def find(self, reference: Reference) -> list[Entry]:
        """Return what a reference leads to."""
        globs = (one for one in self._globs.get(reference.kind, ()) if fnmatchcase(reference.name, one.name))
        return [one for one in (*self.named(reference.kind, reference.name), *globs) if one.is_in(reference.namespace)]

    def declared(self, reference: Reference) -> Resource | None:
        """Return the manifest that a reference leads to, if there is just one and nothing else makes that object."""
        found = self.find(reference)
        return found[0].origin if len(found) == 1 and found[0].is_declared and found[0].name == reference.name else None

    def named(self, kind: str, name: str) -> list[Entry]:
        return self._names.get(kind, {}).get(name, [])

    def of_kind(self, kind: str) -> list[Entry]:
        return [entry for entries in self._names.get(kind, {}).values() for entry in entries]

    def _add(self, entry: Entry) -> None:
        if is_ciphertext(entry.kind):
            # A wholly encrypted manifest is nearly always a Secret.
            entry = entry._replace(kind="Secret")
        name = UNKNOWN.sub("*", entry.name)
        entry = entry._replace(name=name, namespace="" if UNKNOWN.search(entry.namespace) else entry.namespace)
        if "*" in name:
            self._globs.setdefault(entry.kind, []).append(entry)
        else:
            self._names.setdefault(entry.kind, {}).setdefault(name, []).append(entry)

    def _bootstrapped(self) -> Iterator[Entry]:
        """Yield what was there before the first unit: the manager's namespace, and the sources of this repository."""
        built = [unit.declared_by for unit in self.cluster.units if unit.declared_by and unit.files]
        yield from (Entry("Namespace", "", name) for name in (FLUX_BOOTSTRAP, "argocd"))
        yield from (Entry("Namespace", "", one.item.namespace) for one in self.held if not one.unit and built)
        if not self.named("Kustomization", FLUX_BOOTSTRAP):
            yield Entry("Kustomization", FLUX_BOOTSTRAP, FLUX_BOOTSTRAP)
        declared = {(entry.kind, entry.name) for kind in FLUX_SOURCE_KINDS for entry in self.of_kind(kind)}
        for declaration in built:
            kind, namespace, name = (text_at(declaration.item, "spec", "sourceRef", key) for key in _SOURCE_KEYS)
            namespace = namespace or declaration.item.namespace
            # The loader took it for this repository's source, which Terraform or a person has made.
            if kind and (not declaration.unit or ((kind, name) not in declared and name != FLUX_BOOTSTRAP)):
                yield from (
                    Entry(kind, namespace if name == FLUX_BOOTSTRAP else "", name),
                    Entry("Namespace", "", namespace),
                )
        if all(name != FLUX_BOOTSTRAP for _, name in declared):
            yield from (Entry(kind, FLUX_BOOTSTRAP, FLUX_BOOTSTRAP) for kind in ("GitRepository", "OCIRepository"))
