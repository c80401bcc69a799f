from krmkit.rules import Cluster, Found, rule
from krmkit.wiring.flux_references import DEPENDENCY, flux_references
from krmkit.wiring.missing import missing_flux_objects


@rule("wiring/missing-dependency", severity="error")
def missing_dependency(cluster: Cluster) -> Found:
    """A `dependsOn` names a Kustomization or HelmRelease that does not exist.

    Flux waits for every entry, so it never applies the dependent object. An entry names an object of the same kind, by
    default in the same namespace. Correct the name or the namespace, or remove the entry.

    It is a warning if a remote base or a failed build could hold the object. If another repository could, it is listed
    as not covered, unless there is a sign of a mistake, such as a near name.
    """
    return missing_flux_objects(cluster, flux_references(cluster, DEPENDENCY))
