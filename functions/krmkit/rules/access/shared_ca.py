from krmkit.rules import Cluster, Found, rule
from krmkit.trust.families import OWN_SIGNER, Forest
from krmkit.trust.roles import CLIENT_BUNDLES, Role


@rule("access/shared-ca", severity="error")
def shared_ca(cluster: Cluster) -> Found:
    """A client bundle shares a key or a chain with the CA bundle that every pod gets.

    Whatever that CA signs can then log in to the control plane. Give the clients a separate self-signed signer.
    A CA that is signed for server auth alone is no such chain.
    """
    forest = cluster.once(Forest)
    for plane in forest.found.planes:
        for use in plane.used_as(*CLIENT_BUNDLES):
            yield from forest.family(plane, Role.PODS).overlap(use, f"give its clients {OWN_SIGNER}")
