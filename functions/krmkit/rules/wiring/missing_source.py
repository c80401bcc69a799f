from krmkit.rules import Cluster, Found, rule
from krmkit.wiring.flux_references import SOURCE, flux_references
from krmkit.wiring.missing import missing_flux_objects


@rule("wiring/missing-source", severity="error")
def missing_source(cluster: Cluster) -> Found:
    """A `sourceRef` or `chartRef` names a source that does not exist.

    Flux has nothing to fetch, so it applies nothing. It looks in the object's own namespace unless the reference gives
    another. Correct the kind, name or namespace, or add the source.

    The source that Flux was bootstrapped with counts as existing, and so does one in a bootstrap folder. If something
    that was not built could hold the source, this is at most a warning.
    """
    return missing_flux_objects(cluster, flux_references(cluster, SOURCE))
