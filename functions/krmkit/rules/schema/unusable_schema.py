from krmkit.rules import Cluster, Found, rule
from krmkit.schemas.objects import found_by


@rule("schema/unusable-schema", severity="error")
def unusable_schema(cluster: Cluster) -> Found:
    """A kind's schema cannot be used, so its objects are not checked against it.

    A file under `--schemas` that is not JSON is an error. A schema that is too large, or that refers to another file
    or a URL, is listed as not covered. Use the kind's CRD, or a standalone JSON schema.

    An alpha or beta version of one of Kubernetes' own kinds is listed too, if krmkit's schemas lack it.
    """
    return found_by(cluster, "unusable-schema")
