from msgspec.structs import replace

from krmkit.rules import Cluster, Found, rule
from krmkit.trust.calls import calls
from krmkit.trust.control_planes import control_planes


@rule("access/serving-name", severity="error")
def serving_name(cluster: Cluster) -> Found:
    """A server's certificate lacks the name or address by which a client calls it.

    That is the host of a kubeconfig or of `--etcd-servers`, or for pods the first service address.
    Add it to the certificate's names.
    """
    for call in cluster.once(calls):
        # Of several servers, any may be the one at this host.
        certs = [cert for use in call.servers for cert in use.content.heads]
        if certs and call.host and "$" not in call.host and not any(cert.serves(call.host) for cert in certs):
            problem = f"{call.client} calls {call.host}, which is not among the names and addresses of {certs[0]}"
            advice = ", ".join(filter(None, ["add it to the certificate", call.doubt]))
            finding = cluster.once(control_planes).about(call.servers[0], problem, advice)
            # One with no name at all is likely to be a stand-in, which shows only who signed it.
            yield finding if certs[0].hosts and not call.doubt else replace(finding, rule="access/incomplete")
