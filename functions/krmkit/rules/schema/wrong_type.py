from krmkit.rules import Cluster, Found, rule
from krmkit.schemas.objects import found_by


@rule("schema/wrong-type", severity="error")
def wrong_type(cluster: Cluster) -> Found:
    """A field has a value of the wrong type, such as a number where a string belongs.

    The API server refuses the object. Add or remove quotes, or correct the indentation. If the field is one of the
    object's own labels, Flux applies the object, but without any of its labels.

    kustomize drops the quotes of `"${PORT}"` before Flux fills it in, so a value of `80` arrives as a number. Put the
    quotes into the variable's value, as in `PORT: '"80"'`.
    """
    return found_by(cluster, "wrong-type")
