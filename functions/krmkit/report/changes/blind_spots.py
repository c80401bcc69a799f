"""Finds what one revision did not build, so that an object is never called added or removed because it went unread."""

from collections import Counter
from collections.abc import Iterator, Mapping

from krmkit.load.checkout import is_within
from krmkit.load.repository import Followed
from krmkit.model.resource import Resource, Unit


class BlindSpots:
    """The units of one revision that failed, were not followed, or were built without a part."""

    def __init__(self, followed: Followed, names: Mapping[str, str]) -> None:
        """`names` has the new name of each cluster that was renamed."""
        clusters, units = followed.clusters, followed.repository.units
        self._cluster_of = {unit: names.get(one.name, one.name) for one in clusters for unit in one.units}
        self._holders = {
            resource: names.get(one.name, one.name)
            for one in clusters
            for resource in one.resources
            if resource.unit is None
        }
        self._declarations = {self._key(unit.declared_by): unit.declared_by for unit in units if unit.declared_by}
        unbuilt = [unit for unit in units if not unit.is_built]
        self._whole = {
            self._key(one) for one in followed.unfollowed if one.unit or one in self._holders or one.made_from
        }
        self._whole |= {key for unit in unbuilt for key in self._keys_of(unit)}
        self._folders = {(self._cluster_of[unit], unit.folder) for unit in unbuilt}
        builds = ((unit, followed.builds.get(unit.recipe)) for unit in units if unit.is_built)
        self._parts = {
            key: Counter(gap.why for gap in build.result().gaps)
            for unit, build in builds
            if build
            for key in self._keys_of(unit)
        }

    def hides(self, resource: Resource, cluster: str, own: "BlindSpots") -> bool:
        """Return whether this revision may have an object of the other one, `own`, without our seeing it."""
        keys = list(own._keys_above(resource))
        return (
            not self._whole.isdisjoint(keys)
            or any(self._parts.get(key, Counter()) - own._parts.get(key, Counter()) for key in keys)
            or any(name == cluster and is_within(resource.file, folder) for name, folder in self._folders)
        )

    def counterpart(self, declaration: Resource, own: "BlindSpots") -> Resource | None:
        """Return this revision's version of a declaration of the other one."""
        return self._declarations.get(own._key(declaration))

    def _keys_above(self, resource: Resource) -> Iterator[tuple[str, str]]:
        """Yield the keys of the unit that applies an object, and of all that leads to that unit."""
        if resource.made_from:
            yield self._key(resource.made_from)
            yield from self._keys_above(resource.made_from)
        if unit := resource.unit:
            yield from self._keys_of(unit)
            # Flux's own Kustomization is among the objects that it applies.
            if unit.declared_by and unit.declared_by.unit is not unit:
                yield from self._keys_above(unit.declared_by)

    def _keys_of(self, unit: Unit) -> Iterator[tuple[str, str]]:
        if unit.declared_by:
            yield self._key(unit.declared_by)
        if not (unit.declared_by and unit.declared_by.unit in self._cluster_of):
            yield self._cluster_of.get(unit, ""), unit.folder

    def _key(self, declaration: Resource) -> tuple[str, str]:
        cluster = self._cluster_of.get(declaration.unit, "") if declaration.unit else self._holders.get(declaration, "")
        return cluster, str(declaration.item.location)
