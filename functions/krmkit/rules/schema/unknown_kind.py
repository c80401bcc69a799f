from krmkit.rules import Cluster, Found, rule
from krmkit.schemas.objects import found_by


@rule("schema/unknown-kind", severity="error")
def unknown_kind(cluster: Cluster) -> Found:
    """An object's `apiVersion` or `kind` is one that the cluster does not serve.

    The manager cannot apply it. This covers a misspelt kind of Kubernetes' own, such a kind in the wrong group, and a
    version that the kind's CRD does not serve. An alpha or beta version that Kubernetes has removed is listed as not
    covered, since an older cluster may still serve it.
    """
    return found_by(cluster, "unknown-kind")
