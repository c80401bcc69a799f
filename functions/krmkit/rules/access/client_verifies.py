from krmkit.rules import Cluster, Found, rule
from krmkit.trust.certificates import Cert
from krmkit.trust.families import OWN_SIGNER, Family, Forest, chain_text, edges_of
from krmkit.trust.roles import Role, Use


@rule("access/client-verifies", severity="error")
def client_verifies(cluster: Cluster) -> Found:
    """A client certificate verifies against the CA bundle that every pod gets.

    Any certificate in the list may be part of the chain, expired or not, and every kubeconfig in the list is a client.
    Issue the client from a separate self-signed signer.
    """
    forest = cluster.once(Forest)
    for plane in forest.found.planes:
        pods = forest.family(plane, Role.PODS)
        for use in plane.used_as(Role.CLIENT):
            for cert in use.content.heads:
                yield from list(_judge(cert, use, pods, forest)) or pods.lookalikes(use, [cert])
    for pods, cert in forest.unmounted():
        if kubeconfig := forest.found.kubeconfigs.get(cert):
            yield from _judge(cert, kubeconfig, pods, forest)


def _judge(cert: Cert, use: Use, pods: Family, forest: Forest) -> Found:
    if chain := forest.pool.chain(cert, pods.anchors, "client auth"):
        bundle = pods.anchors[chain[-1]]
        problem = f"the client certificate in {use.file} verifies against the pods' bundle, {bundle.file}"
        problem += f", by the chain {chain_text(chain)}"
        yield forest.found.about(use, problem, f"issue it from {OWN_SIGNER}", edges_of(chain, bundle))
