from krmkit.rules import Cluster, Found, rule
from krmkit.trust.families import Forest
from krmkit.trust.roles import KEPT_APART, Role


@rule("access/front-proxy-overlap", severity="error")
def front_proxy_overlap(cluster: Cluster) -> Found:
    """The front proxy's client bundle shares a key or a chain with another client bundle.

    A client of that other bundle may act as any user. Use separate signers.
    """
    forest = cluster.once(Forest)
    for plane in forest.found.planes:
        others = forest.family(plane, *KEPT_APART[Role.FRONT_PROXY_TRUST])
        for use in plane.used_as(Role.FRONT_PROXY_TRUST):
            yield from others.overlap(use, "use separate signers, or that other bundle's clients may act as any user")
