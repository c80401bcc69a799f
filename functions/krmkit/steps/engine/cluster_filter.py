"""Drops the steps and objects that are for another cluster, including objects that a step generates or decrypts."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from krm_sdk import KrmError, KubeObject, ResourceList, Results, View
from krmkit.kube.cluster_labels import CLUSTER_SELECTOR, check_cluster_keys, labelled_clusters
from krmkit.kube.marks import generator_of
from krmkit.sops import CIPHERTEXT

from .run import Declaration, Run

if TYPE_CHECKING:
    from krmkit.definitions import Definition

_FIX = "use `krmkit render --each-cluster`, or remove the selector"


class ClusterFilter:
    """Tests selectors on the list's only cluster, or in a fleet on the objects that steps add."""

    def __init__(self, resources: ResourceList, run: Run) -> None:
        self._resources = resources
        self._run = run
        self._is_single = run.cluster is None
        self._seen = [] if self._is_single else list(resources.items)
        # The items whose cluster labels or selector are encrypted.
        self._unread = [item for item in self._seen if self._is_unread(item)] if run.audiences else []

    def steps(self, steps: Sequence[Declaration]) -> Sequence[Declaration]:
        """Drop the inputs that are for other clusters, and return the steps to run."""
        if not self._is_single:
            return steps
        results = Results()
        self.drop_other_clusters(results)
        chosen = [step for step in steps if all(self._matches(field, results, True) for field in step.selectors)]
        self._resources.results += results
        return [] if results.failed else chosen

    def drop_other_clusters(self, results: Results) -> None:
        if not (self._is_single or self._run.audiences):
            return
        items, seen = self._resources.items, self._seen
        if items[: len(seen)] == seen:
            fresh = items[len(seen) :]
        else:
            known = set(seen)
            fresh = [item for item in items if item not in known]
        if self._is_single:
            # Only the selector counts then, which few objects can have.
            fresh = [item for item in fresh if item.may_contain("krmkit")]
        waiting, self._unread = self._unread, []
        others = []
        for item in (*waiting, *fresh):
            with results.collecting():
                if self._is_unread(item):
                    self._unread.append(item)
                elif not self._keeps(item, results):
                    others.append(item)
        if others:
            self._resources.remove(*others)
        self._seen = list(self._resources.items)

    def finish(self) -> None:
        for item in self._unread:
            problem = "its cluster label or selector is encrypted, so its cluster is not known"
            self._resources.error(f"{problem}; leave its metadata in the clear, or decrypt it in a step", item)

    def _is_unread(self, item: KubeObject) -> bool:
        if not (item.may_contain(CIPHERTEXT) and item.may_contain(CLUSTER_SELECTOR, "/cluster")):
            return False
        labels = () if self._is_single else labelled_clusters(item)
        return any(CIPHERTEXT in text for text in (*labels, item.annotation(CLUSTER_SELECTOR) or ""))

    def _keeps(self, item: KubeObject, results: Results) -> bool:
        if audiences := self._run.audiences:
            audience = audiences.of_item(item, self._run.fleet_results, by_reference=not generator_of(item))
            return audience is None or self._run.cluster in audience
        if item.group == "krmkit.dev" or generator_of(item):
            return True
        check_cluster_keys(item, results, among=(CLUSTER_SELECTOR,))
        field = item.at("metadata", "annotations", CLUSTER_SELECTOR)
        if not field.has() or self._matches(field, results, False, is_secret=item.sensitive):
            return True
        if self._run.caller.writes_in_place:
            raise KrmError("leaving this object out would delete it from its file", field, advice=_FIX)
        return False

    @cached_property
    def _definitions(self) -> list["Definition"]:
        from krmkit.definitions import find_definitions

        return find_definitions(item for item in self._resources.items if not generator_of(item))

    def _matches(self, field: View, results: Results, is_step: bool, *, is_secret: bool = False) -> bool:
        from krmkit.definitions.matching import is_for_cluster

        try:
            name, labels = (self._definitions[0].name, self._definitions[0].labels) if self._definitions else ("", {})
            is_match = is_for_cluster(name, labels, set(), [field])
        except KrmError as error:
            problem = KrmError("this is not a label selector", field, advice="write one such as env=prod")
            results += (problem if is_secret else error).results
            return True
        if not self._definitions:
            # A rendered object keeps its selector, and may pass through a function again.
            say = results.error if is_step else results.warning
            say("no cluster is defined here to test this on; add its definition, or remove the selector", field)
        elif len(self._definitions) > 1:
            results.error(f"this run holds more than one cluster; {_FIX}", field)
        elif not is_match:
            what = "the step is not run" if is_step else "the object is left out"
            results.warning(f"this does not match {self._definitions[0]}, so {what}; correct it, or remove it", field)
            return False
        return True
