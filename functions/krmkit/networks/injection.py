"""One pass over a set of manifests: the cluster that they must fit, and what was changed and found."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from krm_sdk import KrmError, KubeObject, Location, Result, Results, Severity, View
from krmkit.definitions import GapError
from krmkit.kube.marks import annotation_of
from krmkit.known_addons import Addon
from krmkit.kube.key_path import KeyPath
from krmkit.kube.references import Index

from .changes import FieldChanges
from .editable import OPT_OUT, OPT_OUT_HINT, Editable, is_opted_out
from .gaps import report_gaps
from .network import ClusterNetwork
from .spec import Spec


class Injection:
    def __init__(
        self,
        items: list[KubeObject],
        network: ClusterNetwork,
        spec: Spec,
        index: Index | None = None,
        *,
        is_cluster_file: bool = False,
    ) -> None:
        """`index` is where the items' references lead, if that is beyond the items."""
        self.items = items
        self.network = network
        self.spec = spec
        # Whether the items are those of `clusterFile`, which no edit or target reaches.
        self.is_cluster_file = is_cluster_file
        self.only_checks = network.step.caller.only_checks
        self.is_check = self.only_checks or spec.mode == "check"
        self.index = index or Index(items)
        self.changes = FieldChanges(network.step.run)
        self.results = Results()
        # What could not be checked.
        self.gaps = Results()
        # The objects that were recognised, by the name of their addon.
        self.addons: dict[str, list[KubeObject]] = {}
        # The objects that an addon's rules have seen to.
        self.claimed: set[KubeObject] = set()
        # The same for Helm values, each with its addon and its path in the object that holds it.
        self.claimed_values: dict[KubeObject, list[tuple[str, KeyPath]]] = {}
        # The objects that may hold any range: they are for another cluster, or for an addon that has opted out.
        self.exempt: set[KubeObject] = set()
        # The fields that targets have set, each with the target and its value.
        self.written: dict[tuple[KubeObject, KeyPath], tuple[str, str]] = {}
        # What holds those fields, each with one of the targets.
        self.written_within: dict[tuple[KubeObject, KeyPath], str] = {}
        # The ConfigMaps that each recognised workload reads.
        self.mounts: dict[KubeObject, dict[KubeObject, None]] = {}

    def edit(self, item: KubeObject, view: View | None = None) -> Editable:
        """The item, for an addon's rules."""
        self.claimed.add(item)
        return Editable(item, view or item, self.changes)

    def takes(self, item: KubeObject, addon: Addon) -> bool:
        """Note that the item is this addon's. False if its rules must not run."""
        self.addons.setdefault(addon.name, []).append(item)
        return not is_opted_out(item) and self.network.is_known

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Record an error of the block and go on, so that one addon's fault does not hide the next one's."""
        try:
            yield
        except GapError as error:
            self.gaps += error.results
        except KrmError as error:
            self.results += error.results

    def cannot_tell(self, message: str, at: Location, severity: Severity = "warning") -> None:
        self.gaps.append(Result(severity, message, at))

    def cannot_read(self, item: KubeObject, problem: str, at: Location) -> None:
        """For an addon whose settings are not known."""
        if item not in self.targeted:
            self.cannot_tell(f"{problem}; name its fields in spec.targets, or {OPT_OUT_HINT}", at, "error")

    @cached_property
    def targeted(self) -> set[KubeObject]:
        """The objects that a target selects, which says that the user has seen to them."""
        from krmkit.kube.selection import SelectorIndex

        index = SelectorIndex(self.items)
        return {item for target in self.spec.targets for item in index.matching(target.select)}

    def needs_hand_edit(self, message: str, at: Location) -> None:
        """For a setting that is not edited, but disagrees with the cluster: a gate must not pass it."""
        (self.results.error if self.is_check else self.results.warning)(message, at)

    def report(self) -> list[Result]:
        """The findings, then the changes if they will stand. In a check, each change is an error."""
        unknown, run = self.changes.unknown, self.network.step.run
        gaps = [*self.gaps, *(Result("warning", reason, at) for at, reason in unknown.items())]
        run.coverage.addons.update(
            name for name, items in self.addons.items() if not all(annotation_of(item, OPT_OUT) for item in items)
        )
        findings = [result for result in self.results if result.location not in unknown]
        findings += report_gaps(gaps, self.network.step)
        # Several containers can lead to the same ConfigMap or the same missing range.
        findings = list({(result.message, result.location): result for result in findings}.values())
        if not self.is_check:
            return (
                findings if Results(findings).failed else findings + [change.as_result(None) for change in self.changes]
            )
        fix = "correct it, or " + ("run with --fix" if self.only_checks else "render without mode: check")
        # --fix never edits an encrypted file.
        for_secret = "correct it, with `sops edit` where it is encrypted" if self.only_checks else fix
        for change in self.changes:
            if self.only_checks and self.network.holds_default(change.new):
                findings.append(change.as_result("correct it, or state the range, which is only the tool's default"))
            else:
                findings.append(change.as_result(for_secret if change.secret else fix))
        return findings
