from contextlib import suppress

from krm_sdk import KrmError
from krmkit.networks.discovery import injection_of
from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.wording import counted

# These hand out addresses in blocks of their own.
_OWN_BLOCKS = ("Calico", "Tigera operator", "kube-ovn", "kube-ovn's v2 chart", "Amazon VPC CNI")


@rule("networks/small-pod-range", severity="warning")
def small_pod_range(cluster: Cluster) -> Found:
    """The pod range has fewer blocks than the cluster has nodes.

    The controller manager gives each node a block of the pod range: a /24, or a /64 for IPv6, unless
    `node-cidr-mask-size` says otherwise. A node that gets none cannot start pods. Use a larger range or smaller blocks.

    Nodes are counted in the definitions of talhelper, topf, Omni, kind and OpenShift. A cluster whose CNI has a block
    size of its own is not judged.
    """
    injection = cluster.once(injection_of)
    network, described = injection.network, injection.network.cluster
    has_own_size = any(item.may_contain("MaskSize", "-mask-size") for item in injection.claimed_values)
    has_own_size |= any(item.may_contain("cluster-pool-ipv4-mask-size") for item in injection.claimed)
    if described is None or has_own_size or any(name in injection.addons for name in _OWN_BLOCKS):
        return
    # What cannot be read could set any block size.
    with suppress(KrmError):
        for family, size in described.block_sizes.items() if described.node_count else ():
            ranges = [cidr for cidr in network.stated["pods"] if cidr.family == family]
            blocks = sum(2 ** (size - cidr.network.prefixlen) for cidr in ranges if cidr.network.prefixlen <= size)
            if ranges and blocks < described.node_count:
                room, nodes = counted(blocks, "block"), counted(described.node_count, "node")
                problem = f"the pod range {ranges[0]} has {room} of /{size}, but the cluster has {nodes}"
                yield Finding(problem=problem, advice="use a larger range, or smaller blocks", at=ranges[0].location)
