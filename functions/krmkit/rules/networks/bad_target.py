from krmkit.networks.discovery import injection_of
from krmkit.rules import Cluster, Finding, Found, rule


@rule("networks/bad-target", severity="error")
def bad_target(cluster: Cluster) -> Found:
    """A target of the `InjectCIDRs` step selects nothing, or cannot write its value.

    Correct its `select` or its path, or set `create: true`. Two targets may not write different values to one field.
    """
    injection = cluster.once(injection_of)
    yield from injection.in_all(lambda part: part.target_faults)
    yield from map(Finding.of, injection.network.copies.results)
