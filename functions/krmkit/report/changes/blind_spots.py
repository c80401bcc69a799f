"""Finds what one revision did not build, so that an object is never called added or removed because it went unread."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from krmkit.load.checkout import is_within
from krmkit.load.repository import Followed
from krmkit.model.resource import Resource, Unit


class BlindSpots:
    """The units of one revision that failed, were not followed, or were built without a part."""

    def __init__(self, followed: Followed, names: Mapping[str, str]) -> None:
        """`names` has the new name of each cluster that was renamed."""
        self._checkout, units = followed.checkout, followed.repository.units
        self._clusters = clusters = {names.get(one.name, one.name): one for one in followed.clusters}
        self._cluster_of = {unit: name for name, one in clusters.items() for unit in one.units}
        # An entry folder's unit gives way to that of the Kustomization in it, which it still holds.
        above = {one.declared_by.unit: name for one, name in self._cluster_of.items() if one.declared_by}
        self._replaced = {unit: name for unit, name in above.items() if unit and unit not in self._cluster_of}
        self._cluster_of |= self._replaced
        self._holders = {
            resource: name for name, one in clusters.items() for resource in (*one.resources, *one.application_sets)
        }
        makers = [one for one in self._holders if one.item.kind in ("ApplicationSet", "ResourceSet")]
        declarations = [*makers, *(unit.declared_by for unit in units if unit.declared_by)]
        self._declarations = {self._key(one): one for one in declarations}
        unbuilt = [unit for unit in units if not unit.is_built]
        # A release whose chart is not rendered has no unit.
        releases = {self._key(one) for one in self._holders if one.item.kind == "HelmRelease"}
        self._whole = releases - self._declarations.keys()
        self._whole |= {self._key(one) for one in followed.unfollowed if one.unit or one in self._holders}
        self._whole |= {key for unit in unbuilt for key in self._keys_of(unit)}
        self._folders = {(self._cluster_of[unit], unit.folder) for unit in unbuilt}
        # The files that are excluded, do not parse, or declare what nothing was seen to apply.
        self._unread = set(self._checkout.files).difference(self._checkout.searched)
        self._unread |= {gap.what for gap in followed.repository.gaps}
        self._unread -= {one.file for one in self._holders}
        self._parts: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for unit in (unit for unit in units if unit.is_built):
            gaps = build.result().gaps if (build := followed.builds.get(unit.recipe)) else []
            for key in self._keys_of(unit):
                self._parts[key].update([*(gap.why for gap in gaps), *(one.name for one in unit.unrendered_charts)])

    def hides(self, resource: Resource, cluster: str, own: "BlindSpots") -> bool:
        """Return whether this revision may have an object of the other one, `own`, without our seeing it."""
        chain = list(_leading_to(resource))
        keys = [key for one in chain for key in own._keys_around(one)]
        return (
            not self._whole.isdisjoint(keys)
            or any(self._parts[key] - own._parts[key] for key in keys)
            or any(name == cluster and is_within(resource.file, folder) for name, folder in self._folders)
            or self._passes_over(chain[-1], own)
        )

    def _passes_over(self, start: Resource, own: "BlindSpots") -> bool:
        """Return whether an entry point of the other revision is still there, and was not followed."""
        if start.unit is None:
            return start.file in self._unread
        return own._cluster_of[start.unit] not in self._clusters and bool(self._checkout.below(start.unit.folder))

    def counterpart(self, declaration: Resource, own: "BlindSpots") -> Resource | None:
        """Return this revision's version of a declaration of the other one."""
        return self._declarations.get(own._key(declaration))

    def _keys_around(self, resource: Resource) -> Iterator[tuple[str, str]]:
        """Yield the keys of the set that makes an object, and of the unit that applies it."""
        if resource.made_from:
            yield self._key(resource.made_from)
        if resource.unit:
            yield from self._keys_of(resource.unit)

    def _keys_of(self, unit: Unit) -> Iterator[tuple[str, str]]:
        if unit.declared_by:
            yield self._key(unit.declared_by)
        if not (unit.declared_by and unit.declared_by.unit) or unit.declared_by.unit in self._replaced:
            yield self._cluster_of.get(unit, ""), unit.folder

    def _key(self, declaration: Resource) -> tuple[str, str]:
        cluster = self._cluster_of.get(declaration.unit, "") if declaration.unit else self._holders.get(declaration, "")
        return cluster, str(declaration.item.location)


def _leading_to(resource: Resource) -> Iterator[Resource]:
    """Yield an object, then the set or the declaration that it comes from, and so on up to an entry point."""
    yield resource
    if above := resource.made_from or (resource.unit.declared_by if resource.unit else None):
        yield from _leading_to(above)
