from krmkit.rules import Cluster, Found, rule


@rule("build/failed", severity="error")
def failed(cluster: Cluster) -> Found:
    """A unit does not build, so its manager applies none of it.

    The finding gives the cause, such as a path that does not exist, a kustomization that kustomize refuses,
    a file that Flux leaves out of its source, a plugin under Flux, or a `${…}` that Flux cannot read.

    Where the cause is a file that is missing or is no manifest, the rest of the unit and the units below it are still
    checked, without that file. Correct this finding first, since others may follow from it.
    """
    if any(unit.is_built for unit in cluster.units) or cluster.failures:
        cluster.note_checked("build")
    return cluster.failures
