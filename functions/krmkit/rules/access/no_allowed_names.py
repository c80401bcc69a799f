from krmkit.rules import Cluster, Found, rule
from krmkit.trust.programs import ALLOWED_NAMES, programs


@rule("access/no-allowed-names", severity="warning")
def no_allowed_names(cluster: Cluster) -> Found:
    """The API server takes any client of the front proxy's bundle for the front proxy.

    Such a client can act as any user. Set `--requestheader-allowed-names`.
    """
    for program in cluster.once(programs):
        process = program.process
        if (
            program.is_api_server
            and process.values("requestheader-client-ca-file")
            and not process.values(ALLOWED_NAMES)
        ):
            problem, at = (
                "any client of the front proxy's bundle can act as any user",
                process.container or process.item,
            )
            yield program.found.about_file(process.owner, problem, f"set --{ALLOWED_NAMES}", at.location)
