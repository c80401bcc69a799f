from krmkit.rules import Cluster, Found, rule
from krmkit.schemas.objects import found_by


@rule("schema/invalid-name", severity="error")
def invalid_name(cluster: Cluster) -> Found:
    """A name, a key or a label has characters that the API server does not allow, or is too long.

    The API server refuses the object. The message says what is allowed. An object's own name, namespace, labels and
    annotations are checked even if its kind has no schema.
    """
    return found_by(cluster, "invalid-name")
