"""Sends the objects that no addon selects to the management cluster, and refuses those meant for a workload cluster."""

from functools import cached_property

from krm_sdk import KubeObject, Results
from krmkit.definitions import is_cluster_api, management_groups
from krmkit.kube import FLUX_BOOTSTRAP, GITOPS_SUFFIXES
from krmkit.kube.cluster_labels import CLUSTER_SELECTOR, labelled_clusters
from krmkit.kube.grants import is_binding
from krmkit.kube.marks import annotation_of, generator_of
from krmkit.kube.references import SECRET_MAKERS
from krmkit.steps.engine.step import Step
from krmkit.wording import listing

from .history import History
from .inputs import PlanInputs
from .plan import Planned
from .select_index import SelectIndex
from .spec import Argo, Select, Spec
from .target import Target

# With the value `management`, it says that an object is meant for the management cluster.
PLACEMENT = "krmkit.dev/placement"
_MANAGEMENT_KINDS = ("Namespace", "Secret", "ConfigMap")
_FIX = f"select it in an addon, delete it, or if it is for the management cluster annotate it {PLACEMENT}: management"


class Unselected:
    def __init__(
        self, addons: list[Planned], target: Target, history: History, spec: Spec, inputs: PlanInputs, step: Step
    ) -> None:
        self._addons, self._target, self._history = addons, target, history
        self._spec, self._inputs, self._step = spec, inputs, step
        present = (planned for planned in addons if planned.addon.state != "absent")
        self._payload_spaces = {item.namespace for planned in present for item in planned.workload}
        self._payload_spaces -= {"", target.namespace}

    def for_management(self, taken: set[KubeObject], results: Results) -> list[KubeObject]:
        """Return the objects that no addon has, and report those that are or may be for the workload cluster."""
        inputs, step = self._inputs, self._step
        left = [item for item in inputs.deliverable if item not in taken]
        left = [item for item in left if not (item.is_local_config and inputs.other_plan_of(item))]
        if dropped := [item for item in left if inputs.addon_of(item)]:
            results.warning(
                f"no addon selects {listing(item.location for item in dropped)} any more, so they reach no cluster; "
                "delete them, or remove their local-config and krmkit.dev/consumed-by annotations"
            )
        others = [item for item in left if not inputs.addon_of(item)]
        # A later plan may yet select them, and judges what it leaves.
        if any(mark.startswith(f"{step.kind}/") for mark in step.run.marks - step.run.publishers - {step.mark}):
            return others
        doubtful = [item for item in others if not (self._is_expected(item) or inputs.other_plan_of(item))]
        strays = []
        for item in doubtful:
            if reason := self._workload_evidence(item):
                fix = "select it in an addon" if generator_of(item) else _FIX
                problem = f"no addon selects {item.location}, which {reason}, and would go to the management cluster"
                results.error(f"{problem}; {fix}", item)
            elif not self._suits_management(item):
                strays.append(item)
        if strays:
            results.warning(
                f"no addon selects {listing(item.location for item in strays)}, so they go to the management cluster; "
                f"add them to an addon, or if that is meant annotate them {PLACEMENT}: management"
            )
        return others

    def _is_expected(self, item: KubeObject) -> bool:
        return item in self._target.needs or annotation_of(item, PLACEMENT) == "management"

    def _workload_evidence(self, item: KubeObject) -> str | None:
        """Return why the object seems meant for the workload cluster, or None."""
        if generator_of(item) and (is_binding(item) or item.kind == "ServiceAccount"):
            return "an earlier step made"
        if addon := self._last_addons.get(item.identity):
            is_absent = any(planned.name == addon and planned.addon.state == "absent" for planned in self._addons)
            return f"was part of {addon}" + ", which is absent" * is_absent
        if self._belongs_on_management(item):
            return None
        if labelled_clusters(item) or annotation_of(item, CLUSTER_SELECTOR) is not None:
            return f"is for {self._target.name} by its cluster label or selector"
        if self._suits_management(item):
            return None
        if self._step.run.fleet and self._target.name in (item.path or "").split("/")[:-1]:
            return f"is in a folder named for {self._target.name}"
        if addon := self._in_addon_folders.get(item):
            return f"is under the path of {addon}"
        if is_binding(item):
            return "grants access"
        return "runs on every node" if item.kind == "DaemonSet" else None

    def _belongs_on_management(self, item: KubeObject) -> bool:
        """Return whether the management cluster keeps such an object of a cluster's, by its kind and namespace."""
        if is_binding(item) or item.kind == "DaemonSet":
            return False
        if is_cluster_api(item) or item.group in management_groups() or item in self._target.own_items:
            return True
        if item.group.endswith(GITOPS_SUFFIXES) and (item.has("spec", "kubeConfig") or item.has("spec", "destination")):
            return True
        audiences = self._step.run.audiences
        if audiences and audiences.referring_to(item):
            return True
        if item.kind in ("HelmRelease", "Kustomization"):
            return False
        space = item.name if item.kind == "Namespace" else item.namespace or "default"
        # Every cluster has `default`, and the managers' namespaces hold only their settings.
        is_setting = self._suits_management(item) or item.kind in SECRET_MAKERS
        return space in self._manager_spaces if is_setting else space == self._target.namespace != "default"

    def _suits_management(self, item: KubeObject) -> bool:
        if item.kind in _MANAGEMENT_KINDS:
            return (item.name if item.kind == "Namespace" else item.namespace) not in self._payload_spaces
        return item.group.endswith((*management_groups(), *GITOPS_SUFFIXES))

    @cached_property
    def _manager_spaces(self) -> set[str | None]:
        spec = self._spec
        stated = (setting.namespace for setting in (spec.source, spec.kubeconfig, spec.argo or Argo()) if setting)
        return {self._target.namespace, FLUX_BOOTSTRAP, *stated}

    @cached_property
    def _last_addons(self) -> dict[object, str]:
        """The addon that delivered each object to the workload cluster in the last render, by its identity."""
        found = self._history.on_workload_cluster()
        return {item.identity: addon for addon, _, item in found}

    @cached_property
    def _in_addon_folders(self) -> dict[KubeObject, str]:
        """The objects under an addon's `select.path`, whatever else it asks for, with the addon's name."""
        index = SelectIndex(self._inputs.deliverable, self._inputs, self._step)
        found: dict[KubeObject, str] = {}
        for planned in self._addons:
            if planned.addon.select and (path := planned.addon.select.path) is not None:
                at = self._step.at("addons", planned.number, "select")
                found |= dict.fromkeys(index.matching(Select(path=path), at), planned.name)
        return found
