from krmkit.rules import Cluster, Found, rule
from krmkit.trust.families import Forest, edges_of


@rule("access/allows-client", severity="warning")
def allows_client(cluster: Cluster) -> Found:
    """A certificate that the pods' bundle verifies could be used as a client.

    No flag names it as one, but its usages allow client auth. Limit them to server auth.
    """
    forest = cluster.once(Forest)
    for pods, cert in forest.unmounted():
        is_leaf = not cert.can_sign and cert not in forest.found.kubeconfigs
        if is_leaf and (chain := forest.pool.chain(cert, pods.anchors, "client auth")):
            problem = f"{cert} is not known to be used as a client, but allows it, and the pods' bundle verifies it"
            advice = "limit its usages to server auth, or list it in spec.clientCertificates"
            edges = edges_of(chain, pods.anchors[chain[-1]])[:1]
            yield forest.found.about_file(cert.file, problem, advice, cert.at, edges=edges)
