from krmkit.rules import Cluster, Found, rule
from krmkit.trust.control_planes import control_planes


@rule("access/no-control-plane", severity="error", is_premise=True)
def no_control_plane(cluster: Cluster) -> Found:
    """A `CheckTrust` step finds no control plane, or cannot tell which one its references describe.

    A check of nothing would pass, so this is an error. Add the control plane to the list, name its bundles and
    certificates in the step, or choose one with `spec.namespace`.
    """
    cluster.once(control_planes)
    cluster.note_checked("access")
    return ()
