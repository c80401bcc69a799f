from msgspec.structs import replace

from krmkit.rules import Cluster, Found, rule


@rule("coverage/broken-definition", severity="error")
def broken_definition(cluster: Cluster) -> Found:
    """A file that is named or worded like a cluster definition cannot be parsed.

    The cluster's ranges are then unknown, and `--fix` writes nothing. Correct the file.
    """
    for error in cluster.repository.broken_definitions if cluster.repository and cluster.is_whole_repository else ():
        yield replace(error, problem=f"this cluster definition cannot be parsed: {error.problem}")
