from krmkit.rules import Cluster, Finding, Found, Gap, rule


@rule("access/kubelet-ca", severity="warning")
def kubelet_ca(cluster: Cluster) -> Found:
    """The API server must verify kubelets that sign their own certificates.

    Under kubeadm and Talos, a kubelet signs its own serving certificate unless it is told to ask the cluster for one.
    With `--kubelet-certificate-authority` the API server trusts none of those, so logs, exec and port-forward fail.
    Set `serverTLSBootstrap: true` for every kubelet and approve their requests, or remove the flag.
    """
    # A tool's file has no API version, and may have the flag in a patch.
    if not any(item.may_contain("kubelet-certificate") or not item.api_version for item in cluster.items):
        return
    from krmkit.access.kubelets import ADVICE, CA_FLAG, kubelets

    for _, self_signed, flags in cluster.once(kubelets):
        for flag in flags:
            if isinstance(self_signed, Gap):
                yield self_signed
            elif self_signed:
                problem = f"with --{CA_FLAG}, the API server reaches no kubelet that signs its own certificate"
                yield Finding(problem=problem, advice=f"{ADVICE}, or remove the flag", at=flag.location)
