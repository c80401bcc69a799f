from krmkit.rules import Cluster, Found, rule
from krmkit.trust.programs import SIGNING, programs
from krmkit.trust.roles import Role


@rule("access/signer-file", severity="error")
def signer_file(cluster: Cluster) -> Found:
    """A signer's file holds more than one certificate, or one that cannot sign.

    The controller manager starts only with exactly one, and nothing accepts what a certificate that is no CA has
    signed.
    """
    for program in cluster.once(programs):
        for use in (use for use in program.uses if use.flag.startswith(SIGNING)):
            for version in use.content.versions:
                if (count := sum(not cert.problem for cert in version)) > 1:
                    problem = (
                        f"{use.file} holds {count} certificates, and the controller manager starts only with exactly 1"
                    )
                    yield program.found.about(use, problem, "leave out the chain, or use a self-signed signer")
            for cert in use.content.heads:
                if not (cert.can_sign and cert.allows("client auth" if use.role is Role.CSR_SIGNER else "server auth")):
                    problem = f"nothing accepts what {cert} signs: it is no CA, or its usages forbid that"
                    yield program.found.about(use, problem, "use a CA with cert sign and no extended usage")
