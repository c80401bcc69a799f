import re

from krmkit.kube.flux_controller import is_substituted
from krmkit.rules import Cluster, Finding, Found, rule


@rule("build/invalid-variable-name", severity="error")
def invalid_variable_name(cluster: Cluster) -> Found:
    """A variable of a Flux Kustomization has a name that Flux refuses.

    A name may hold letters, digits and underscores, and may not start with a digit. Flux tests every key of
    `substitute` and of each `substituteFrom`, used or not, and one bad key fails the whole Kustomization.
    """
    for unit in cluster.units:
        for name, variable in unit.variables.defined.items() if unit.variables else ():
            is_invalid = "${" not in name and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)
            if is_invalid and any(is_substituted(resource.item) for resource in unit.resources):
                yield Finding(
                    problem=f"{name} is not a variable's name, so Flux refuses each Kustomization that reads it",
                    advice="use letters, digits and underscores, or move the key to another object",
                    at=variable.holder.item.at(*variable.path).location,
                    resource=variable.holder,
                )
