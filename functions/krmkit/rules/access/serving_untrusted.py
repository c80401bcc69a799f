from collections.abc import Sequence

from msgspec.structs import replace

from krmkit.rules import Cluster, Found, rule
from krmkit.trust import kubeadm
from krmkit.trust.calls import calls
from krmkit.trust.certificates import Cert
from krmkit.trust.chains import Pool
from krmkit.trust.families import Forest
from krmkit.trust.programs import SNI, Program, programs
from krmkit.trust.roles import Role


@rule("access/serving-untrusted", severity="error")
def serving_untrusted(cluster: Cluster) -> Found:
    """A server's certificate is refused by a client that must accept it.

    The clients are pods, the control plane's kubeconfigs, and the API server when it calls etcd. Give the client the CA
    that signed the server. kubeadm's kubeconfigs trust only the first certificate of `ca.crt`, so there that CA must
    sign the serving CA, for server auth alone.
    """
    forest = cluster.once(Forest)
    for plane in forest.found.planes:
        for use in plane.used_as(Role.API_SERVING):
            yield from forest.family(plane, Role.PODS).refusals(use, "server auth")
    for call in cluster.once(calls):
        for use in call.servers if call.authorities else ():
            for chain in use.content.versions:
                line = forest.pool.ancestors([chain[0], *call.authorities])
                # PEM on one side and only a plan on the other may yet be the same CA.
                forms = {cert.is_planned for cert in line if not cert.twins}
                is_known = len(forms) < 2 and not any(cert.problem for cert in line)
                if is_known and not _is_verified(chain, call.authorities, forest.pool):
                    problem = f"{call.client} does not verify {chain[0]} as a server"
                    yield forest.found.about(use, problem, "give it the CA that signed that")
    for program in cluster.once(programs):
        yield from _under_kubeadm(program) if program.is_api_server and program.process.container is None else ()


def _under_kubeadm(program: Program) -> Found:
    """Check that the kubeconfigs of a KubeadmControlPlane verify a serving certificate that kubeadm did not issue."""
    found, file = program.found, kubeadm.kubeconfig_authority(program.process.item)
    authorities = found.store.read(file).heads
    clients = f"the kubeconfigs of kubeadm and Cluster API trust only the first certificate of {file}"
    advice = "have that CA sign the serving CA for server auth alone, and append the result to the server's file"
    for use in program.uses:
        if use.role is not Role.API_SERVING or (found.store.planned(use.file) and use.file not in found.store.links):
            continue
        if program.process.values(SNI) or any(cert.x509 is None for cert in (*authorities, *use.content.heads)):
            problem = f"{clients}, and whether they accept {use.file} is not known"
            yield replace(found.about(use, problem, advice), rule="access/not-judged")
        elif not all(_is_verified(chain, authorities, found.pool) for chain in use.content.versions):
            problem = f"{clients}, so kubelets, the scheduler and the controller manager refuse {use.file}"
            yield found.about(use, problem, advice)


def _is_verified(chain: Sequence[Cert], authorities: Sequence[Cert], pool: Pool) -> bool:
    """Return whether a client that trusts these CAs accepts a server that presents this chain."""
    anchors = {form for cert in authorities for form in pool.forms(cert)}
    presented = {form for cert in chain for form in (cert, *cert.twins)}
    return bool(pool.chain(chain[0], anchors, "server auth", presented))
