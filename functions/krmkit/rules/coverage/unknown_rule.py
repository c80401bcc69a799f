from krmkit.model.excuse import EXCLUDE
from krmkit.rules import Cluster, Finding, Found, registry, rule


@rule("coverage/unknown-rule", severity="error")
def unknown_rule(cluster: Cluster) -> Found:
    """An excuse names a rule that does not exist.

    It excuses nothing. The finding offers the nearest id, and `krmkit explain` lists them all.
    """
    for excuse in cluster.repository.excuses if cluster.repository and cluster.is_whole_repository else ():
        if excuse.rule != EXCLUDE and (unknown := registry.unknown_rule(excuse.rule)):
            yield Finding(problem=unknown[0], advice=unknown[1], at=excuse.at)
