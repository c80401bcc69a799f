import re
from collections.abc import Iterator

from krmkit.kube import FLUX_KUSTOMIZE
from krmkit.kube.flux_controller import is_substituted
from krmkit.model.resource import Unit
from krmkit.rules import Cluster, Finding, Found, Gap, rule

_USE = re.compile(r"(?<!\$)\$\{(\w+)\}")
# These hold text for another program, or for another Kustomization to fill in.
_PASSES_TEXT_ON = ("ConfigMap", "Secret", "Kustomization", "ResourceSet")
_FOR_A_SHELL = {"command", "args", "script"}
_FEW = 3


@rule("build/unfilled-variable", severity="warning")
def unfilled_variable(cluster: Cluster) -> Found:
    """An object uses one of the cluster's variables, but its Flux Kustomization has none.

    Flux substitutes only for a Kustomization whose own `postBuild` gives it variables, and does not hand a parent's
    down. So the `${VAR}` reaches the cluster as written. Give the Kustomization the same `postBuild` as the others.

    It is reported only for a name that another Kustomization of the cluster defines, and not in a ConfigMap, a Secret,
    a command line or a text of several lines, where it may be meant for a program.
    Where it is the rule in a cluster and not the exception, something outside git may add the `postBuild`, so it is
    listed as not covered.
    """
    defined = {name for unit in cluster.units if unit.variables for name in unit.variables.defined}
    bare = (unit for unit in cluster.units if defined and not unit.variables)
    faulty = [found for unit in bare if (found := list(_uses_in(unit, defined)))]
    if len(faulty) > max(_FEW, sum(unit.variables is not None for unit in cluster.units)):
        why = "most Kustomizations that use them have no postBuild in the repository, so they stay as written"
        yield Gap(what="the cluster's variables", why=why, at=faulty[0][0].at)
    else:
        yield from (finding for found in faulty for finding in found)


def _uses_in(unit: Unit, defined: set[str]) -> Iterator[Finding]:
    is_flux = unit.declared_by and unit.declared_by.item.group == FLUX_KUSTOMIZE
    for item in (resource.item for resource in unit.resources if is_flux):
        if item.kind in _PASSES_TEXT_ON or not item.may_contain("${") or not is_substituted(item):
            continue
        for leaf in (one for one in item.leaves() if "\n" not in one.text and _FOR_A_SHELL.isdisjoint(one.path)):
            for name in sorted(defined.intersection(_USE.findall(leaf.text))):
                yield Finding(
                    problem=f"the variable {name} stays as written, since this object's Kustomization has none",
                    advice="give that Kustomization a postBuild",
                    at=item.at(*leaf.path).location,
                )
