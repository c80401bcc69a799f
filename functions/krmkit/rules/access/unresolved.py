from krmkit.rules import Cluster, Found, rule
from krmkit.trust.control_planes import ControlPlanes
from krmkit.trust.families import Forest
from krmkit.trust.roles import API_SERVER, CLIENT_BUNDLES, Plane, Role


@rule("access/unresolved", severity="error")
def unresolved(cluster: Cluster) -> Found:
    """A file, an issuer or a program of the control plane cannot be read, or is not in the list.

    Separation cannot be proved without it. Add it to the list, as local config if it is made elsewhere; its key is not
    needed. For a file that is made on the node, give its content in `spec.hostFiles`.
    """
    forest = cluster.once(Forest)
    for plane in forest.found.planes:
        yield from _chains(plane, forest)
        yield from _client_bundle(plane, forest.found)
        pods = forest.family(plane, Role.PODS)
        if any(is_planned for _, is_planned in pods.tree.by_name):
            for cert, use in forest.found.nearby.get(plane.namespace, ()):
                yield from pods.lookalikes(use, [cert])


def _chains(plane: Plane, forest: Forest) -> Found:
    has_clients = bool(forest.family(plane, *CLIENT_BUNDLES).anchors)
    for use in (use for use in plane.uses if use.meaning.required):
        line = forest.pool.ancestors(use.content.certs)
        for cert in (cert for cert in line if cert.problem):
            problem = f"{cert.file} {cert.problem}"
            yield forest.found.about_file(cert.file, problem, cert.advice, cert.at or use.at, use.flag)
        # An issuer that is out of sight may be an intermediate that joins the two sides.
        top, is_pods = forest.pool.first_without_issuer(line), use.role is Role.PODS
        if top and (use.role in (*CLIENT_BUNDLES, Role.CSR_SIGNER) or (is_pods and has_clients)):
            problem = f"a chain of {use.role.value}, {use.file}, ends at {top}, whose issuer is not in the list"
            problem += f" and may descend from {'a client bundle' if is_pods else Role.PODS.value}"
            yield forest.found.about(use, problem, "add the issuer's certificate to the list")


def _client_bundle(plane: Plane, found: ControlPlanes) -> Found:
    # Only the spec's references have content and no process.
    named = {use.role for use in plane.uses if use.process is None and use.content.at}
    if not plane.runs(API_SERVER) and named.isdisjoint((Role.CLIENT, Role.CLIENT_TRUST)):
        for process in [process for process in plane.processes if process.program][:1]:
            problem = "found no kube-apiserver, so the client bundle is unknown"
            yield found.about_file(process.owner, problem, "add it, or give spec.clientBundles", process.item.location)
    if any(use.role is Role.CLIENT_TRUST and use.process is None for use in plane.uses):
        return
    for process in plane.processes:
        if process.program == API_SERVER and not process.values("client-ca-file"):
            problem, at = "found no --client-ca-file, so its clients are unknown", process.container or process.item
            yield found.about_file(process.owner, problem, "give spec.clientBundles", at.location)
