from krmkit.rules import Cluster, Found, rule
from krmkit.trust.families import Forest
from krmkit.trust.roles import Role


@rule("access/signer-untrusted", severity="error")
def signer_untrusted(cluster: Cluster) -> Found:
    """The CA that signs clients' requests is not in the API server's client bundle.

    Nodes then cannot log in. What this CA signs is presented without a chain, so add its own certificate to the bundle.
    """
    forest = cluster.once(Forest)
    for plane in forest.found.planes:
        trusted = forest.family(plane, Role.CLIENT_TRUST)
        for use in plane.used_as(Role.CSR_SIGNER) if trusted.is_known else ():
            for cert in use.content.heads:
                if not cert.problem and not any(form in trusted.anchors for form in forest.pool.forms(cert)):
                    problem = f"the CSR signer {cert} is not in the client bundle, so nodes cannot log in"
                    finding = forest.found.about(use, problem, "add it there", [(cert, trusted.first.file)])
                    yield from list(trusted.lookalikes(use)) or [finding]
