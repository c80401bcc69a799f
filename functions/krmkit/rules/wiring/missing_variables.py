from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.wiring.flux_references import VARIABLES, flux_references
from krmkit.wiring.missing import missing_data


@rule("wiring/missing-variables", severity="error")
def missing_variables(cluster: Cluster) -> Found:
    """A Kustomization takes variables from a ConfigMap or Secret that does not exist.

    Flux looks in the Kustomization's own namespace, and applies nothing. Correct `substituteFrom`, add the object to
    that namespace, or set `optional: true`.

    Variables are often made outside git, so this needs a sign of a mistake: the same name in another namespace or of
    the other kind, or a file that nothing lists. A near name gives a warning. With no sign, it is not covered.
    """
    # The loader has listed the others as not covered.
    return (found for found in missing_data(cluster, flux_references(cluster, VARIABLES)) if isinstance(found, Finding))
