from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.trust.control_planes import control_planes
from krmkit.trust.roles import CLIENT_BUNDLES, Role


@rule("access/nothing-to-check", severity="error")
def nothing_to_check(cluster: Cluster) -> Found:
    """A control plane has no known pods' bundle, or no known client.

    Nothing can then be proved, and no exemption accepts that. Add the missing program to the list, or name the bundle
    and the clients in the `CheckTrust` step.
    """
    for plane in cluster.once(control_planes).planes:
        if not plane.used_as(Role.PODS):
            yield Finding(
                problem=f"the pods' bundle of {plane.name} is unknown",
                advice="add a kube-controller-manager with --root-ca-file to the list, or name the bundle here",
                at=cluster.settings.at("serviceAccountBundle"),
            )
        if not any(use.meaning.required for use in plane.used_as(Role.CLIENT, *CLIENT_BUNDLES)):
            problem = f"nothing to check: {plane.name} has no client certificate and no client bundle"
            yield Finding(problem=problem, advice="name some here", at=cluster.settings.at("clientCertificates"))
