import re

from krmkit.kube import FLUX_KUSTOMIZE
from krmkit.kube.flux_controller import is_substituted
from krmkit.rules import Cluster, Finding, Found, rule

_USE = re.compile(r"(?<!\$)\$\{(\w+)\}")
# These hold text for another program, or for another Kustomization to fill in.
_PASSES_TEXT_ON = ("ConfigMap", "Secret", "Kustomization", "ResourceSet")
_FOR_A_SHELL = {"command", "args", "script"}


@rule("build/unfilled-variable", severity="warning")
def unfilled_variable(cluster: Cluster) -> Found:
    """An object uses one of the cluster's variables, but its Flux Kustomization has none.

    Flux substitutes only for a Kustomization whose own `postBuild` gives it variables, and does not hand a parent's
    down. So the `${VAR}` reaches the cluster as written. Give the Kustomization the same `postBuild` as the others.

    It is reported only for a name that another Kustomization of the cluster defines, and not in a ConfigMap, a Secret,
    a command line or a text of several lines, where it may be meant for a program.
    """
    defined = {name for unit in cluster.units if unit.variables for name in unit.variables.defined}
    for unit in cluster.units if defined else ():
        if unit.variables or not unit.declared_by or unit.declared_by.item.group != FLUX_KUSTOMIZE:
            continue
        for item in (resource.item for resource in unit.resources):
            if item.kind in _PASSES_TEXT_ON or not item.may_contain("${") or not is_substituted(item):
                continue
            for leaf in (one for one in item.leaves() if "\n" not in one.text and _FOR_A_SHELL.isdisjoint(one.path)):
                for name in sorted(defined.intersection(_USE.findall(leaf.text))):
                    yield Finding(
                        problem=f"the variable {name} stays as written, since this object's Kustomization has none",
                        advice="give that Kustomization a postBuild",
                        at=item.at(*leaf.path).location,
                    )
