"""Tells the role bindings that krmkit generated from those of an addon, in a plan's output."""

import re

from krm_sdk import KubeObject

from .marks import annotation_of, generator_of

# On a plan's copy of a generated binding, and on a ClusterResourceSet's ConfigMap or Secret that holds one.
REVOCABLE = "krmkit.dev/revocable"
# On a plan's copy of a generated binding, whose own mark is the plan's: the mark of the step that generated it.
GRANTED_BY = "krmkit.dev/granted-by"


def is_binding(item: KubeObject) -> bool:
    return item.kind in ("RoleBinding", "ClusterRoleBinding")


def granting_step(binding: KubeObject) -> str:
    """Return the mark of the step that generated a binding. Empty if it was written by hand, and only copied."""
    mark = annotation_of(binding, GRANTED_BY) or generator_of(binding) or ""
    return "" if mark.startswith("PlanAddons/") else mark


def is_revocable(item: KubeObject) -> bool:
    """Return whether a delivered object is, or holds, a generated binding that grants something."""
    if not is_binding(item):
        return item.may_contain(REVOCABLE) and item.annotation(REVOCABLE) is not None
    # Output from before the annotation has only the digest that ends the name of an administrators' binding.
    is_generated = item.annotation(REVOCABLE) is not None or re.search("-[0-9a-f]{10}$", item.name)
    return bool(is_generated and item.get("subjects"))
