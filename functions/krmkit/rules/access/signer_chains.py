from krmkit.rules import Cluster, Found, rule
from krmkit.trust.families import OWN_SIGNER, Forest
from krmkit.trust.roles import Role


@rule("access/signer-chains", severity="error")
def signer_chains(cluster: Cluster) -> Found:
    """The CA that signs clients' requests shares a key or a chain with the pods' bundle.

    Every certificate that it issues then verifies against that bundle. Sign requests with a separate self-signed
    signer.
    """
    forest = cluster.once(Forest)
    for plane in forest.found.planes:
        for use in plane.used_as(Role.CSR_SIGNER):
            yield from forest.family(plane, Role.PODS).overlap(use, f"sign requests with {OWN_SIGNER}")
