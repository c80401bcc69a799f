from krmkit.rules import Cluster, Found, rule
from krmkit.trust.programs import programs


@rule("access/incomplete", severity="warning")
def incomplete(cluster: Cluster) -> Found:
    """A control plane looks like an excerpt, so a fault in it may not be real.

    A program has a certificate's flag and no key's flag at all, a serving certificate has no names, or a name is
    missing that nobody may call, such as another etcd member's.
    """
    for program in cluster.once(programs):
        yield from () if program.has_key_flags else program.lone_flags()
