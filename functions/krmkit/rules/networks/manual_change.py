from krmkit.networks.discovery import injection_of
from krmkit.rules import Cluster, Found, rule


@rule("networks/manual-change", severity="error")
def manual_change(cluster: Cluster) -> Found:
    """An addon needs a change for IPv6 that has to be made by hand.

    For example, Calico's CNI config gives pods no IPv6 address, or this version of Cilium cannot tunnel without IPv4.
    inject-cidrs writes the other values, and warns of this one.
    """
    return cluster.once(injection_of).in_all(lambda part: part.manual_changes)
