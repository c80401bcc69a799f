"""The Secrets and ConfigMaps that a chart's settings name, which the manager reads on the management cluster."""

from functools import cached_property

from krm_sdk import KubeObject, Location, Results
from krmkit.kube.references import Index
from krmkit.steps.engine.step import Step

from ..names import dns_name
from ..plan import Plan


class ChartObjects:
    def __init__(self, plan: Plan, namespace: str, step: Step, results: Results) -> None:
        self.namespace = namespace
        self._plan, self._step, self._results = plan, step, results

    @cached_property
    def _index(self) -> Index:
        return Index(self._plan.visible)

    @cached_property
    def _payloads(self) -> set[KubeObject]:
        return {item for planned in self._plan.addons for item in planned.originals}

    def find(self, kind: str, template: str, at: Location) -> tuple[str, KubeObject | None]:
        """Return the object's name after kustomize's renaming, and the object if the list has it."""
        name = dns_name(self._plan.target.expand(template, self._step, at), at)
        named = self._index.find(kind, name, self.namespace, group="") or self._index.find(kind, name, None, group="")
        if found := [item for item in named if item.namespace in ("", self.namespace) and item not in self._payloads]:
            return found[0].name, found[0]
        problem = f"the manager reads the {kind} {name} in the namespace {self.namespace} of the management cluster"
        if named:
            fix = "give it that namespace, and keep it out of every addon"
            self._results.warning(f"{problem}, where {named[0].location} does not go; {fix}", at)
        else:
            self._results.info(f"{problem}, and the list does not have it", at)
        return name, None
