"""The second visit of a step, to the Helm releases that later steps have generated."""

from krm_sdk import KubeObject
from krmkit.kube import RELEASE_KINDS
from krmkit.kube.marks import consumer_of, generator_of
from krmkit.kube.references import Index
from krmkit.model.cluster import Cluster
from krmkit.networks.discovery import configure_targets, require_addon
from krmkit.networks.injection import Injection
from krmkit.networks.network import cluster_network
from krmkit.networks.spec import Spec
from krmkit.steps.engine.step import Step


def second_pass(cluster: Cluster, first: Injection | None, step: Step) -> Injection | None:
    """Return the pass over the new releases, or None if the first pass has left nothing to do."""
    targets = cluster.settings.spec_of(Spec).targets
    selecting = first.selecting_targets if first else range(len(targets))
    found_addon = first is None or bool(first.addons)
    releases = set(_new_releases(Index(cluster.items), step))
    if not releases and len(selecting) == len(targets) and (found_addon or targets):
        return None
    from krmkit.networks.releases import configure_releases

    network = cluster.once(cluster_network)
    items = [copy for copy, resource in network.originals.items() if resource.item in releases]
    injection = Injection(items, network, Index(network.copies.items))
    injection.earlier = first or Injection([], network)
    configure_releases(items, injection)
    configure_targets(injection, may_miss=selecting)
    if not found_addon:
        require_addon(injection)
    return injection


def _new_releases(index: Index, step: Step) -> list[KubeObject]:
    """Return the releases that later steps generated, other than copies of those that the first visit saw."""
    items = [item for kind in RELEASE_KINDS for item in index.of_kind(kind)]
    seen = {(item.kind, item.name) for item in items if consumer_of(item) and not generator_of(item)}
    items = [item for item in items if generator_of(item) in step.later_marks and (item.kind, item.name) not in seen]
    if not items:
        return []
    from krmkit.helm.releases import Releases

    releases = Releases(index)
    return [item for item in items if releases.of(item)]
