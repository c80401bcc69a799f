from contextlib import suppress

from krm_sdk import KrmError
from krmkit.networks.network import cluster_network
from krmkit.networks.spec import Spec
from krmkit.rules import Cluster, Finding, Found, Gap, rule

_STATE_RANGES = (
    "name its file in krmkit.yaml, or write these three lines there: `apiVersion: krmkit.dev/v1`, "
    "`kind: InjectCIDRs`, `spec: {pods: [CIDR], services: [CIDR]}`"
)
_FOR_EACH = ", once for each cluster, with `metadata: {name: NAME, labels: {krmkit.dev/cluster: NAME}}`"


@rule("networks/invalid-definition", severity="error", is_premise=True)
def invalid_definition(cluster: Cluster) -> Found:
    """A cluster's definition, or the `InjectCIDRs` step, gives a range, address or domain that cannot be used.

    Correct the value. The addons are not compared until then. A value that is a template, or that an unread patch may
    change, is no error: it is listed as not covered, as is a cluster with no definition.
    """
    network, spec = cluster.once(cluster_network), cluster.settings.spec_of(Spec)
    yield from network.faults
    yield from (Gap.of(reason) for reading in network.readings.values() for reason in reading.reasons)
    if network.is_comparable:
        cluster.note_checked("networks")
    is_missing = not (network.is_known or network.faults)
    if is_missing and cluster.repository:
        advice = _STATE_RANGES + (_FOR_EACH if len(cluster.repository.clusters) > 1 else "")
        yield Gap(why="no cluster definition was found", advice=advice, at=cluster.settings.at())
    elif is_missing:
        advice = "list one, name its file in spec.clusterFile, or set spec.pods and spec.services"
        yield Gap(why="no cluster definition was found", advice=advice, at=cluster.settings.at(), blocks=True)
    if network.cluster and not (spec.pods and spec.services):
        # A fault in a field that nothing needs stops nothing.
        with suppress(KrmError):
            yield from map(Finding.of, network.cluster.conflicts)
