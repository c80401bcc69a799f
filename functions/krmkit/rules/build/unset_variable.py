from difflib import get_close_matches

from msgspec.structs import replace

from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.rules.flux_controllers import controllers_of

_OUTCOMES = {
    True: "so Flux refuses the Kustomization",
    False: "so Flux fills in an empty text",
    None: "so Flux fills in an empty text, or from 2.9 on refuses the Kustomization",
}


@rule("build/unset-variable", severity="warning")
def unset_variable(cluster: Cluster) -> Found:
    """An object uses a `${VAR}` that its Flux Kustomization does not define, and that has no default.

    Since Flux 2.9 that fails the whole Kustomization, unless the feature gate `StrictPostBuildSubstitutions` is off.
    Otherwise the variable becomes an empty text. This is an error where the repository shows a strict
    kustomize-controller, by its Deployment or a FluxInstance, and a warning elsewhere.

    Define the variable, or give it a default, as in `${VAR:=value}`. If the `${…}` is for a script or a dashboard,
    write `$${VAR}`, or annotate the object `kustomize.toolkit.fluxcd.io/substitute: disabled`.
    Nothing is reported while a `substituteFrom` names something that the repository does not hold.
    """
    for unit in cluster.units:
        for resource in (one for one in unit.resources if one.unset_variables):
            settings = {controller.is_strict for controller in controllers_of(unit, cluster)}
            is_strict = settings.pop() if len(settings) == 1 else None
            # The fault is where the variable is used, so the trace must not go on to another one's definition.
            written = replace(resource, item=resource.template or resource.item, template=None)
            for name, at in resource.unset_variables.items():
                near = get_close_matches(name, unit.variables.defined if unit.variables else (), 1, 0.8)
                yield Finding(
                    problem=f"the variable {name} is not set, {_OUTCOMES[is_strict]}",
                    advice=f"did you mean {near[0]}?" if near else "define it, or write $${ for a literal ${",
                    at=at,
                    severity="error" if is_strict else None,
                    resource=written,
                )
