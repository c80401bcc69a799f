"""Sorts the list into the objects that a plan may deliver and its own earlier output, and marks what it takes."""

import posixpath

from krm_sdk import KubeObject, ResourceList
from krmkit.kube import KUSTOMIZE
from krmkit.kube.marks import CONSUMED_BY, LOCAL_CONFIG, consume, consumer_of, generator_of
from krmkit.steps.engine.step import Step

# These describe the build, and belong on no cluster.
_TOOLING = ("kpt.dev", KUSTOMIZE, "krmkit.dev")


class PlanInputs:
    """The list as it was before this step first ran."""

    def __init__(self, resources: ResourceList, step: Step) -> None:
        self._step = step
        self.config = config = resources.function_config
        self.generated = [item for item in resources.items if step.owns(item)]
        listed = {
            posixpath.join(posixpath.dirname(index.path), name)
            for index in self.generated
            if index.is_kind("Kustomization", group=KUSTOMIZE) and index.path
            for name in index.get_list("resources")
        }
        # A copy of an encrypted file bears no mark, and is known by its place in one of the step's folders.
        self.unmarked = [item for item in resources.items if listed and item.path in listed and not step.owns(item)]
        ours = {*self.generated, *self.unmarked}
        self.visible = [item for item in resources.items if item not in ours]
        self.deliverable = [
            item
            for item in self.visible
            if (not item.is_local_config or consumer_of(item))
            and item.group not in _TOOLING
            and not (config and item.kind == config.kind and item.identity == config.identity)
        ]

    def addon_of(self, item: KubeObject) -> str | None:
        """Return the name of the addon that held the object when this step last ran."""
        mark = consumer_of(item) or ""
        return mark.removeprefix(f"{self._step.mark}/") if mark.startswith(f"{self._step.mark}/") else None

    def other_plan_of(self, item: KubeObject) -> str | None:
        """Return the mark of another PlanAddons step that took or generated the object."""
        mark = consumer_of(item) or generator_of(item) or ""
        is_ours = f"{mark}/".startswith(f"{self._step.mark}/")
        return mark if mark.startswith(f"{self._step.kind}/") and not is_ours else None

    def take(self, item: KubeObject, addon: str | None) -> None:
        if item.is_local_config and not consumer_of(item):
            return
        item.set_annotation(CONSUMED_BY, self._step.mark + (f"/{addon}" if addon else ""))
        consume(item)

    def release(self, item: KubeObject) -> None:
        """Undo `take`, for a management object that no longer needs a copy."""
        if consumer_of(item) == self._step.mark:
            _unmark(item)


def payload_copy(item: KubeObject) -> KubeObject:
    return without_consumed_marks(item.copy(as_new=True))


def without_consumed_marks(item: KubeObject) -> KubeObject:
    """Remove the annotations that `take` adds, so that a copy is the same on every run."""
    _unmark(item)
    if item.may_contain("annotations") and not item.keys("metadata", "annotations"):
        item.remove("metadata", "annotations")
    return item


def _unmark(item: KubeObject) -> None:
    for annotation in (CONSUMED_BY, LOCAL_CONFIG):
        if item.may_contain(annotation):
            item.remove_annotation(annotation)
