from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.wiring.flux_references import VALUES, VARIABLES, flux_references
from krmkit.wiring.known import Known
from krmkit.wiring.missing import hashed_name_of


@rule("wiring/hashed-name", severity="warning")
def hashed_name(cluster: Cluster) -> Found:
    """A `valuesFrom` or `substituteFrom` names a ConfigMap or Secret that kustomize has renamed with a hash.

    kustomize follows a name into these fields only with a `nameReference`, and never into another build. Flux then does
    not find the object. Turn the generator's hash off, or build the two together with a `nameReference`.
    """
    for reference in flux_references(cluster, VALUES, VARIABLES):
        if not cluster.once(Known).find(reference) and (name := hashed_name_of(cluster, reference)):
            problem = f"the build has renamed this {reference.kind} to {name}"
            advice = "turn its hash off, or build the two together with a nameReference for this field"
            yield Finding(problem=problem, advice=advice, at=reference.at, resource=reference.holder)
