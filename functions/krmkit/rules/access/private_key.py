from krmkit.rules import Cluster, Found, rule
from krmkit.trust.control_planes import control_planes
from krmkit.trust.roles import CLIENT_BUNDLES, Role


@rule("access/private-key", severity="error")
def private_key(cluster: Cluster) -> Found:
    """A CA bundle holds a private key.

    Bundles are published to pods and to extension servers. Remove the key, and replace it.
    """
    found = cluster.once(control_planes)
    for use in (use for plane in found.planes for use in plane.used_as(Role.PODS, *CLIENT_BUNDLES)):
        if use.content.has_private_key:
            problem = f"{use.file} is a published bundle, and holds a private key"
            yield found.about(use, problem, "remove the key and replace it")
