from krmkit.rules import Cluster, Finding, Found, rule


@rule("coverage/new-excuse", severity="warning")
def new_excuse(cluster: Cluster) -> Found:
    """Under `--since REV`, the repository has an excuse or an exclusion that REV did not have.

    A change could otherwise hide its own faults. Nothing in the repository excuses this warning, and it ends once
    the change is merged.
    """
    for excuse in cluster.repository.new_excuses if cluster.repository else ():
        yield Finding(problem=f"{excuse} is new", advice="review what it hides", at=excuse.at)
