from krmkit.rules import Cluster, Found, rule
from krmkit.trust.families import Forest
from krmkit.trust.roles import CLIENT_BUNDLES, Role


@rule("access/unknown-issuer", severity="warning")
def unknown_issuer(cluster: Cluster) -> Found:
    """A client certificate's issuer is not in the list.

    The client was judged without its chain. Add the issuer's certificate, as local config if it is made elsewhere.
    """
    forest = cluster.once(Forest)
    for plane in forest.found.planes:
        trusted = forest.family(plane, Role.PODS, *CLIENT_BUNDLES).anchors
        for use in (use for use in plane.uses if use.meaning.required and use.role is Role.CLIENT):
            line = forest.pool.ancestors(use.content.certs)
            if (top := forest.pool.first_without_issuer(line)) and trusted.keys().isdisjoint(line):
                problem = f"the issuer of {top} is not in the list, so it was judged without a chain"
                yield forest.found.about(use, problem, "add its certificate")
