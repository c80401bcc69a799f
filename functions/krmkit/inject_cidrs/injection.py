"""One pass over a set of manifests: the cluster that they must fit, and what was changed and found."""

from krm_sdk import KubeObject, Location, Result, Results
from krmkit.kube.references import Index

from .changes import Changes
from .editable import OPT_OUT_HINT, Editable
from .network import ClusterNetwork
from .spec import Spec


class Injection:
    def __init__(self, items: list[KubeObject], network: ClusterNetwork, spec: Spec) -> None:
        self.items = items
        self.network = network
        self.spec = spec
        self.index = Index(items)
        self.changes = Changes()
        self.results = Results()
        self.found_addon = False
        # The ConfigMaps that each recognised workload reads.
        self.mounts: dict[KubeObject, dict[KubeObject, None]] = {}

    def edit(self, item: KubeObject) -> Editable:
        return Editable(item, item, self.changes)

    def is_targeted(self, item: KubeObject) -> bool:
        return any(target.select.matches(item) for target in self.spec.targets)

    def cannot_fit(self, item: KubeObject, problem: str, at: Location) -> None:
        """For an addon that would keep ranges of its own. A target says that the user has seen to it."""
        self.found_addon = True
        if not self.is_targeted(item):
            self.results.error(f"{problem}; name its fields in spec.targets, or {OPT_OUT_HINT}", at)

    def needs_hand_edit(self, message: str, at: Location) -> None:
        """For a setting that holds no range, but disagrees with the cluster: a gate must not pass it."""
        (self.results.error if self.spec.mode == "check" else self.results.warning)(message, at)

    def report(self) -> list[Result]:
        """The findings, then the changes if they will stand. Under mode: check, each change is an error."""
        # Several containers can lead to the same ConfigMap or the same missing range.
        findings = list({(result.message, result.location): result for result in self.results}.values())
        is_check = self.spec.mode == "check"
        if self.results.failed and not is_check:
            return findings
        return findings + [change.as_result(is_check) for change in self.changes]
