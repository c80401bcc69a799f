from krmkit.rules import Cluster, Found, rule


@rule("coverage/cannot-start", severity="error")
def cannot_start(cluster: Cluster) -> Found:
    """The check could not start, so nothing was checked.

    The finding gives the cause: a path that is no folder, a fault in `krmkit.yaml`, or kustomize missing from PATH.
    """
    return () if cluster.repository else cluster.failures
