"""The second visit of a step, to the Helm releases that later steps have generated."""

from krm_sdk import KubeObject, ResourceList, Results
from krmkit.kube.marks import consumer_of, generator_of
from krmkit.steps.engine.step import Step
from krmkit.kube import RELEASE_KINDS
from krmkit.kube.references import Index

from krmkit.networks.discovery import require_addon
from krmkit.networks.injection import Injection
from krmkit.networks.network import read_network
from krmkit.networks.other_ranges import check_other_ranges, check_replaced_ranges
from krmkit.networks.spec import Spec


def revisit_releases(resources: ResourceList, spec: Spec, step: Step) -> None:
    first, selected = step.cache.pop(("first visit", step.run.cluster), (None, range(len(spec.targets))))
    found_addon = first is None or bool(first.addons)
    index = Index(resources.items)
    items = _new_releases(index, step)
    if not items and len(selected) == len(spec.targets) and (found_addon or spec.targets):
        return
    from krmkit.networks.releases import configure_releases
    from krmkit.networks.targets import apply_targets

    # The first visit has reported on the networks themselves.
    injection = Injection(items, read_network(resources.items, spec, step, Results()), spec, index)
    configure_releases(items, injection)
    apply_targets(injection, step, may_miss=selected)
    if not found_addon:
        require_addon(injection)
    check_other_ranges(injection, first.changes if first else ())
    if first:
        # Its own results have been reported.
        first.results = injection.results
        check_replaced_ranges(first, injection.changes)
    resources.results += injection.report()


def _new_releases(index: Index, step: Step) -> list[KubeObject]:
    """A copy of a release that the first visit saw is not new."""
    items = [item for kind in RELEASE_KINDS for item in index.of_kind(kind)]
    seen = {(item.kind, item.name) for item in items if consumer_of(item) and not generator_of(item)}
    items = [item for item in items if generator_of(item) in step.later_marks and (item.kind, item.name) not in seen]
    if not items:
        return []
    from krmkit.helm.releases import Releases

    releases = Releases(index)
    return [item for item in items if releases.of(item)]
