from krmkit.rules import Cluster, Found, rule


@rule("build/failed", severity="error")
def failed(cluster: Cluster) -> Found:
    """A unit does not build, so its manager applies none of it.

    The finding gives the cause, such as a path that does not exist, a kustomization that kustomize refuses,
    or a `${…}` that Flux cannot read. The units below it are not checked until it builds.
    """
    if any(unit.is_built for unit in cluster.units) or cluster.failures:
        cluster.note_checked("build")
    return cluster.failures
