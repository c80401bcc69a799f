from krmkit.rules import Cluster, Found, rule


@rule("coverage/not-followed", severity="info")
def not_followed(cluster: Cluster) -> Found:
    """A unit, a file or a variable could not be followed, so what it holds was not checked.

    It is listed as not covered, with the reason, and fails nothing. Examples are another repository, a remote base,
    a plugin, and a variable that is defined outside git.
    """
    return cluster.repository.gaps if cluster.repository and cluster.is_whole_repository else cluster.gaps
