"""Keeps several ExpandAdmins steps from repeating, or undoing, each other's work.

Steps may run in separate processes, so the marks on the items are all that one knows of another.
"""

from collections.abc import Sequence
from functools import cached_property

from krm_sdk import KrmError, KubeObject, ResourceList, View
from krmkit.access.grants import RBAC_GROUP, Grant
from krmkit.kube.grants import granting_step
from krmkit.kube.marks import annotation_of, consumer_of, generator_of
from krmkit.kube.names import original_namespace
from krmkit.steps.engine.caller import BUILD_ID
from krmkit.steps.engine.step import Step
from krmkit.wording import listing

from .bindings import SOURCE, Access, access_of_binding, access_of_grants
from .kptfiles import INLINE, UNNAMED, listed_steps


class OtherSteps:
    """The bindings that ExpandAdmins steps have left in the input."""

    def __init__(self, resources: ResourceList, step: Step) -> None:
        self._resources = resources
        self._step = step
        self._own = list(filter(_is_binding, step.inventory.grouped(generator_of).get(step.mark, ())))

    @cached_property
    def _others(self) -> list[KubeObject]:
        by_mark, step = self._step.inventory.grouped(generator_of), self._step
        marks = (mark for mark in by_mark if mark.startswith(f"{step.kind}/") and mark != step.mark)
        return [item for mark in marks for item in by_mark[mark] if _is_binding(item)]

    @cached_property
    def _by_source(self) -> dict[str, list[KubeObject]]:
        found: dict[str, list[KubeObject]] = {}
        for item in self._step.inventory.grouped(_kind_of_sourcing_step).get(self._step.kind, ()):
            if not self._step.owns(item):
                found.setdefault(item.annotation(SOURCE) or "", []).append(item)
        return found

    def have_expanded(self, source: KubeObject, labels: list[str], grants: list[Grant]) -> bool:
        """Return whether another step has made this source's bindings. Raise if they are out of date."""
        if source.kind == "Runtime":
            for label, items in self._by_source.items():
                if label.startswith("Runtime/") and label not in labels:
                    problem = (
                        f"{_mark(items[0])} has bound the administrators of {label}, and two Runtimes must not mix"
                    )
                    raise KrmError(problem, source, advice=f"render each cluster apart, or delete {items[0].location}")
        theirs = [item for label in dict.fromkeys(labels) for item in self._by_source.get(label, ())]
        if not theirs:
            return False
        # Left by a step that is gone, they would go on granting what the source no longer does.
        if not _same_access(theirs, access_of_grants(grants)):
            owner = _mark(theirs[0])
            problem = f"{owner} has made bindings of this, such as {theirs[0].location}, and they no longer match it"
            advice = f"if that step is gone, delete its bindings, or else give {self._step.mark} `sources: []`"
            raise KrmError(problem, source, advice=advice)
        return True

    def check_replacement(self, grants: list[Grant], made: list[KubeObject], kinds: Sequence[str] | None) -> None:
        """Refuse to replace the bindings of another step of the same name, and report who loses access."""
        step, resources = self._step, self._resources
        if step.caller.writes_in_place:
            self._check_kptfiles()
        if not self._own or step.mark in step.run.publishers:
            return
        for source in sorted({item.annotation(SOURCE) or "" for item in self._own} - {""}):
            if kinds is not None and source.partition("/")[0] not in kinds:
                problem = f"{step.mark} no longer takes {source}, and removes its bindings"
                resources.warning(f"{problem}; if an earlier step is to take it, render once more", step.at("sources"))
        wanted = access_of_grants(grants)
        losing = [item for item in self._own if not _access([item]) <= wanted]
        if losing:
            self._report_loss(losing, made)
        # Even where another binding takes over its subjects, a later removal would not reach this one.
        kept = {item.identity for item in made}
        gone = [item for item in self._own if item.identity not in kept and item.get_list("subjects")]
        if gone and not _from_this_build(gone[0]):
            more = f", like {len(gone) - 1} more" if len(gone) > 1 else ""
            problem = f"this binding is no longer rendered{more}, but a cluster keeps it after a plain apply"
            resources.warning(f"{problem}; prune it, or delete it there", gone[0])

    def _report_loss(self, losing: list[KubeObject], made: list[KubeObject]) -> None:
        step, resources = self._step, self._resources
        if _from_this_build(losing[0]):
            problem = f"another step named {step.name} made this binding, and this one would replace or remove it"
            fix = "give each step its own metadata.name, or take an earlier build's output out of the resources"
            raise KrmError(problem, losing[0], advice=fix)
        from krmkit.access.losses import access_in, lost

        # A plan's copies of the step's bindings are still those of the last run.
        others = (item for item in resources.items if _is_binding(item) and granting_step(item) != step.mark)
        others = (item for item in others if granting_step(item) or not generator_of(item))
        staying = [*made, *(item for item in others if not item.is_local_config or consumer_of(item))]
        listed = listing(sorted({access.subject.name for access in lost(access_in(losing), access_in(staying))}))
        if not listed:
            return
        if step.name in (INLINE, UNNAMED):
            problem = f"this takes access from {listed}, since all configs without a name count as one step"
            resources.warning(f"{problem}; to keep two lists, put each in a file with a metadata.name", step.at())
        elif not step.run.previous_output():
            resources.info(f"this takes access from {listed}", step.at())

    def _check_kptfiles(self) -> None:
        step = self._step
        declared: dict[str, dict[str, View]] = {}
        for name, settings, function in listed_steps(self._resources.items, step.kind):
            declared.setdefault(name, {}).setdefault(repr(settings), function)
        twins = list(declared.get(step.name, {}).values())
        fix = "give each a configPath file with its own metadata.name"
        if len(twins) > 1:
            why = " (kpt's name for every configMap)" if step.name == INLINE else ""
            problem = f"{len(twins)} expand-admins steps are named {step.name}{why}, so each would prune the other's"
            raise KrmError(f"{problem} bindings", twins[1], advice=fix)
        for copies in ResourceList(self._others).duplicates():
            self._resources.error(f"the steps of two packages made this binding, and one would win; {fix}", copies[1])
        if twins:
            for mark, item in {_mark(item): item for item in self._others}.items():
                if mark.partition("/")[2] not in declared:
                    problem = f"{mark} generated this, and is in no Kptfile, so nothing keeps its bindings current"
                    self._resources.warning(f"{problem}; if that step was renamed or removed, delete them", item)


def _is_binding(item: KubeObject) -> bool:
    return item.kind.endswith("RoleBinding") and item.group == RBAC_GROUP


def _kind_of_sourcing_step(item: KubeObject) -> str | None:
    return _mark(item).partition("/")[0] if _is_binding(item) and annotation_of(item, SOURCE) else None


def _from_this_build(item: KubeObject) -> bool:
    """Return whether kustomize sent the item, which then is from this build and not from an earlier render."""
    return item.annotation(BUILD_ID) is not None


def _mark(item: KubeObject) -> str:
    return generator_of(item) or ""


def _access(bindings: list[KubeObject], *, as_generated: bool = False) -> Access:
    found: Access = set()
    for item in bindings:
        namespace = original_namespace(item) if as_generated else item.identity[2]
        found |= access_of_binding(item, namespace)
    return found


def _same_access(bindings: list[KubeObject], wanted: Access) -> bool:
    """Return whether the bindings grant exactly this, before or after an overlay changed their namespace."""
    return _access(bindings) == wanted or _access(bindings, as_generated=True) == wanted
