from krmkit.rules import Cluster, Found, rule
from krmkit.trust.programs import ALLOWED_NAMES, programs
from krmkit.trust.roles import Role


@rule("access/client-name", severity="error")
def client_name(cluster: Cluster) -> Found:
    """A client certificate has no common name, or the front proxy's is not an allowed name.

    The common name is the user that it logs in as. Set one, or add it to `--requestheader-allowed-names`.
    """
    for program in cluster.once(programs):
        allowed = program.allowed_names
        for use in (use for use in program.uses if use.role is Role.CLIENT):
            server = use.meaning.logs_in_to
            for cert in (cert for cert in use.content.heads if not cert.problem):
                if server is Role.FRONT_PROXY_TRUST and allowed and cert.name not in allowed:
                    problem = f"the common name of {cert} is not among --{ALLOWED_NAMES}, so aggregated APIs refuse it"
                    advice = f"add {cert.name!r} there" if cert.name else "give it one that is"
                    yield program.found.about(use, problem, advice)
                elif not cert.name and (server is Role.CLIENT_TRUST or use.flag == "kubelet-client-certificate"):
                    yield program.found.about(use, f"{cert} has no common name, so it logs in as nobody", "set one")
