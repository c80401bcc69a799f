from krm_sdk import KubeObject
from krmkit.rules import Cluster, Found, rule
from krmkit.trust.control_planes import control_planes
from krmkit.trust.roles import READER_ROLE, Role


@rule("access/unpublished", severity="warning")
def unpublished(cluster: Cluster) -> Found:
    """Nothing lets workloads read the API server's client bundle.

    A workload that authenticates the control plane's clients, such as a metrics endpoint, can no longer use its own CA
    file for that. Bind it to `extension-apiserver-authentication-reader` in `kube-system`.
    """
    found = cluster.once(control_planes)
    for plane in () if any(map(_publishes, cluster.items)) else found.planes:
        for use in plane.used_as(Role.CLIENT_TRUST)[:1]:
            problem = "nothing in the list lets workloads read the client bundle"
            yield found.about_file(
                use.file, problem, f"bind those workloads to kube-system's {READER_ROLE}", use.at, use.flag
            )


def _publishes(item: KubeObject) -> bool:
    return (
        item.kind == "RoleBinding"
        and item.may_contain(READER_ROLE)
        and (item.namespace, item.get_str("roleRef", "name")) == ("kube-system", READER_ROLE)
        and bool(item.each("subjects"))
    )
