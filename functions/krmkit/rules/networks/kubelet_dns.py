from msgspec.structs import replace

from krmkit.definitions.description import KubeletsDisagree
from krmkit.model.gap import GapError
from krmkit.networks.network import cluster_network
from krmkit.rules import Cluster, Finding, Found, Gap, rule


@rule("networks/kubelet-dns", severity="error")
def kubelet_dns(cluster: Cluster) -> Found:
    """The kubelets send pods to a DNS address that the DNS Service cannot have.

    The address lies outside the service range, or differs from the step's `dnsAddress`. No pod can then resolve a name.
    Write an address inside the range. If it is that of a cache on each node, give the Service's in `spec.dnsAddress`.

    Kubelets that have different addresses inside the range get a warning, since usually only one has a Service.
    """
    network = cluster.once(cluster_network)
    if network.cluster is None or not network.stated["services"]:
        return
    try:
        for addresses in () if network.given_dns else network.cluster.kubelets_dns_addresses():
            for address, at in addresses:
                network.require_service_address(address, at)
        stated = network.cluster.stated_dns_addresses
    except KubeletsDisagree as error:
        yield from () if network.given_dns else (replace(Finding.of(one), severity="warning") for one in error.results)
        return
    except GapError as error:
        # Only an addon that needs the address is stopped by it.
        yield from (
            ()
            if network.given_dns
            else (replace(Gap.of(one), blocks=False) for one in network.kubelets.reasons or error.results)
        )
        return
    for address, at in stated if network.given_dns else ():
        is_a_service = any(address in cidr.network for cidr in network.stated["services"])
        if is_a_service and address not in network.dns_addresses("The kubelet"):
            problem = f"the kubelets send pods to {address}, but the step's dnsAddress is {network.given_dns}"
            yield Finding(problem=problem, advice="remove dnsAddress, or make the two agree", at=at)
