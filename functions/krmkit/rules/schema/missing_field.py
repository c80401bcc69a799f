from krmkit.rules import Cluster, Found, rule
from krmkit.schemas.objects import found_by


@rule("schema/missing-field", severity="warning")
def missing_field(cluster: Cluster) -> Found:
    """An object lacks a field that its kind requires.

    The API server refuses the object, unless a webhook fills the field in, or the object is already on the cluster and
    has it. Add the field.
    """
    return found_by(cluster, "missing-field")
