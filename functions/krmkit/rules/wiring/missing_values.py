from krmkit.rules import Cluster, Finding, Found, Gap, rule
from krmkit.wiring.flux_references import VALUES, flux_references
from krmkit.wiring.missing import missing_data


@rule("wiring/missing-values", severity="error")
def missing_values(cluster: Cluster) -> Found:
    """A HelmRelease takes values from a ConfigMap or Secret that does not exist.

    Flux looks in the release's own namespace, and does not install it. Correct `valuesFrom`, add the object, or set
    `optional: true`.

    Values are often made outside git, so this needs a sign of a mistake: the same name in another namespace or of the
    other kind, or a file that nothing lists. A near name gives a warning. With no sign, it is listed as not covered.
    """
    for found in missing_data(cluster, flux_references(cluster, VALUES)):
        if isinstance(found, Finding):
            yield found
        elif cluster.repository:
            why = "the repository does not apply it, so its values are not known"
            yield Gap(what=str(found.reference), why=why, at=found.reference.at)
