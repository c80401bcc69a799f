from krmkit.networks.other_ranges import other_ranges
from krmkit.rules import Cluster, Found, rule


@rule("networks/stray-range", severity="error")
def stray_range(cluster: Cluster) -> Found:
    """An addon's range setting, in an object that krmkit does not know, holds another range than the cluster's.

    The setting is found by its name, such as `--cluster-cidr`, in any field, script or embedded file.
    The finding gives the target that would keep it right.
    """
    return (found for found in cluster.once(other_ranges) if found.rule != "networks/replaced-range")
