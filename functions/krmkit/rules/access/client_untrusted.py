from krmkit.rules import Cluster, Found, rule
from krmkit.trust.families import Forest
from krmkit.trust.programs import programs
from krmkit.trust.roles import Role


@rule("access/client-untrusted", severity="error")
def client_untrusted(cluster: Cluster) -> Found:
    """A client certificate is refused by the server that it logs in to.

    Add its signer to that server's bundle and any intermediate to its file, or add client auth to its usages.
    """
    forest = cluster.once(Forest)
    for plane in forest.found.planes:
        for use in plane.used_as(Role.CLIENT):
            if server := use.meaning.logs_in_to:
                yield from forest.family(plane, server).refusals(use, "client auth")
    for program in cluster.once(programs):
        for use in (use for use in program.uses if use.role is Role.CLIENT):
            has_server = use.meaning.logs_in_to and program.plane.used_as(use.meaning.logs_in_to)
            for cert in () if has_server else use.content.heads:
                if not cert.problem and not cert.allows("client auth"):
                    yield forest.found.about(use, f"no server accepts {cert}", "add client auth to its usages")
