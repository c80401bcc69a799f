from krmkit.rules import Cluster, Found, rule
from krmkit.schemas.objects import found_by


@rule("schema/unknown-field", severity="error")
def unknown_field(cluster: Cluster) -> Found:
    """An object has a field that its kind does not have.

    The API server refuses the object, or drops the field. Correct its name or its indentation, or remove it.

    A field of one of Kubernetes' own kinds may be newer than krmkit's schemas. It is an error if it is nearly a known
    name or belongs at a level nearby, and otherwise a warning. In a HelmRelease's chart it is a warning too, since Helm
    installs the object all the same.
    """
    return found_by(cluster, "unknown-field")
