from krmkit.networks.discovery import injection_of
from krmkit.rules import Cluster, Found, rule


@rule("networks/addon-conflict", severity="error")
def addon_conflict(cluster: Cluster) -> Found:
    """An addon cannot take its cluster's networks as it is set up.

    For example, its blocks are larger than the pod range, its backend cannot carry IPv6, or a Go template spells out
    another range. No single value corrects that, so the finding says what to change.
    An addon whose settings cannot be read is listed as not covered.
    """
    return cluster.once(injection_of).in_all(lambda part: part.conflicts)
