from krmkit.rules import Cluster, Found, rule
from krmkit.wiring.flux_references import DEPENDENCY, flux_references
from krmkit.wiring.missing import missing_flux_objects


@rule("wiring/missing-dependency", severity="error")
def missing_dependency(cluster: Cluster) -> Found:
    """A `dependsOn` names a Kustomization or HelmRelease that does not exist.

    Flux waits for every entry, so it never applies the dependent object. An entry names an object of the same kind, by
    default in the same namespace. Correct the name or the namespace, or remove the entry.

    If something that was not built could hold the object, this is a warning where there is a sign of a mistake, such as
    a near name, and is otherwise listed as not covered.
    """
    return missing_flux_objects(cluster, flux_references(cluster, DEPENDENCY))
