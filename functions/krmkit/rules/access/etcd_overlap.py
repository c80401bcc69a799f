from krmkit.rules import Cluster, Found, rule
from krmkit.trust.families import Forest
from krmkit.trust.roles import KEPT_APART, Role


@rule("access/etcd-overlap", severity="error")
def etcd_overlap(cluster: Cluster) -> Found:
    """etcd's client bundle shares a key or a chain with another client bundle.

    A client of that other bundle may read and write all of etcd. Use separate signers.
    """
    forest = cluster.once(Forest)
    for plane in forest.found.planes:
        others = forest.family(plane, *KEPT_APART[Role.ETCD_TRUST])
        for use in plane.used_as(Role.ETCD_TRUST):
            yield from others.overlap(
                use, "use separate signers, or a client of that other bundle may read and write all of etcd"
            )
