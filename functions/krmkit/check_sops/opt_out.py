"""The annotation by which an object asks not to be checked."""

from krm_sdk import KrmError, KubeObject
from krmkit.engine.marks import annotation_of
from krmkit.sops import is_ciphertext

OPT_OUT = "krmkit.dev/check-sops"
OPT_OUT_HINT = f"annotate the object with `{OPT_OUT}: skip`"


def is_opted_out(item: KubeObject) -> bool:
    value = annotation_of(item, OPT_OUT)
    # A wholly encrypted object has the annotation's value encrypted too.
    if value not in (None, "skip") and not is_ciphertext(value):
        raise KrmError("the only value is skip; remove it to opt in", item.at("metadata", "annotations", OPT_OUT))
    return value is not None
