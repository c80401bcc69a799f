from krmkit.networks.other_ranges import other_ranges
from krmkit.rules import Cluster, Found, rule


@rule("networks/replaced-range", severity="warning")
def replaced_range(cluster: Cluster) -> Found:
    """A range that an addon must give up is still held elsewhere, as by a NetworkPolicy or an allow-list.

    It was probably copied from the addon. The finding gives the target that would keep it right.
    """
    return (found for found in cluster.once(other_ranges) if found.rule == "networks/replaced-range")
