"""One use of a function: its settings, its cluster, and the one way in which it generates objects."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from krm_sdk import KrmError, KubeObject, ResourceList
from krmkit.kube.marks import GENERATED_BY, MANAGED_BY, generator_of
from krmkit.templates import Templates

from .inventory import Inventory, identity_of
from .run import Declaration, Run

if TYPE_CHECKING:
    from krmkit.model.cluster import Cluster


class Step(Templates):
    """A declaration that is running on one list."""

    def __init__(self, declaration: Declaration, resources: ResourceList, run: Run) -> None:
        super().__init__(declaration.config, resources, run.cluster)
        self.function = declaration.function
        self.kind = declaration.function.kind
        self.name = declaration.name
        self.mark = declaration.mark
        self.directory = declaration.directory
        # As written, for values that must be copied as they are.
        self.settings = declaration.settings
        self.cache = declaration.cache
        # If there are any, the step runs again after the steps of these marks, with `is_revisit` set.
        self.later_marks = declaration.later_marks
        self.is_revisit = declaration.is_revisit
        self.run = run
        self.caller = run.caller
        self.inventory = (
            run.inventory if run.inventory and run.inventory.resources is resources else Inventory(resources)
        )

    def as_cluster(self) -> "Cluster":
        """Return the list as rules read it, with this step's config for their settings."""
        from krmkit.model.cluster import Cluster, Fleet
        from krmkit.model.resource import Resource

        run = self.run
        return Cluster(
            run.cluster or "",
            [Resource(item, run.origin_of(item).file) for item in self._resources.items],
            fleet=Fleet(run.fleet, run.fleet_items, run.previous_output_of),
            settings=self.config,
            is_prebuilt=self.caller.honours_paths,
        )

    def share(self, objects: Collection[KubeObject]) -> list[KubeObject]:
        """Return the new objects that are for this cluster. A collection that is passed again is not searched again."""
        if self.run.audiences is None or self.run.cluster is None:
            return list(objects)
        return self.run.audiences.share(objects, self.run.cluster, self.run.fleet_results)

    def is_shared(self, item: KubeObject) -> bool:
        """Return whether several clusters of the fleet refer to the item, or may come to."""
        return self.run.audiences is not None and self.run.audiences.is_shared(item)

    def for_management(self, items: Iterable[KubeObject]) -> None:
        """Send these items to the management cluster, which gets one copy of what several clusters send."""
        self.run.management.update(items)

    def owns(self, item: KubeObject) -> bool:
        """Return whether an earlier run of this step generated the item."""
        return generator_of(item) == self.mark

    def marked(self, value: dict[str, object]) -> KubeObject:
        """Return a new object that already bears the step's mark, which is quicker than adding it later."""
        metadata = value["metadata"]
        assert isinstance(metadata, dict)
        labels = {**metadata.get("labels", {}), MANAGED_BY: "krmkit"}
        annotations = {**metadata.get("annotations", {}), GENERATED_BY: self.mark}
        return KubeObject({**value, "metadata": {**metadata, "labels": labels, "annotations": annotations}})

    def publish(self, resources: ResourceList, objects: Iterable[KubeObject]) -> None:
        """Mark and upsert the step's generated objects, and prune those that it no longer generates.

        Call it once, even with nothing. Someone else's object of the same identity is an error.
        """
        if self.mark in self.run.publishers:
            problem = f"two {self.kind} steps are named {self.name}, so each would prune the other's objects"
            raise KrmError(problem, self.at(), advice="give each its own metadata.name")
        self.run.publishers.add(self.mark)

        wanted: dict[tuple[object, ...], KubeObject] = {}
        for new in objects:
            new.update(
                {
                    ("metadata", "labels", MANAGED_BY): "krmkit",
                    ("metadata", "annotations", GENERATED_BY): self.mark,
                }
            )
            if wanted.setdefault(_key(new), new) is not new:
                resources.error(f"{self.mark} would generate this object twice; rename one of its sources", new)
        own = self.inventory.grouped(generator_of).get(self.mark, ())
        by_kind = {kind: self.inventory.grouped(identity_of, kind) for kind in {new.kind for new in wanted.values()}}
        for key, new in wanted.items():
            for item in by_kind[new.kind].get(new.identity, ()):
                if _key(item) == key and not self.owns(item):
                    owner = item.annotation(GENERATED_BY)
                    whose = f"{owner} generated it" if owner else "krmkit did not generate it"
                    resources.error(f"{self.mark} would replace this object, but {whose}; rename one of them", item)
        if not resources.failed:
            kept = ResourceList(item for item in own if _key(item) in wanted)
            count = len(kept.items)
            if count < len(own):
                resources.remove(*set(own).difference(kept.items))
            kept.upsert(*wanted.values())
            resources.items += kept.items[count:]


def _key(item: KubeObject) -> tuple[object, ...]:
    return *item.identity, item.is_local_config
