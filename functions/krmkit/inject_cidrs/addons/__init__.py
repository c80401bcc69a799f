"""The addons, and how each is recognised. An addon's module is imported only if the list holds it.

A new addon is one row here and one module, which has a function for each way in which it is recognised:

    images       configure(container, job)
    config_maps  configure_config_map(config_map, job)    where none of its images is in the list
    kind         configure_objects(items, job)
    charts       configure_values(values, job)
"""

import re
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from krmkit.kube.workloads import image_path


class Addon(NamedTuple):
    name: str
    module: str
    # The last one or two segments of an image's path. One may start or end with `*`.
    images: tuple[str, ...] = ()
    config_maps: tuple[str, ...] = ()
    charts: tuple[str, ...] = ()
    # Objects of this kind are handed over if their text holds the hint.
    kind: str = ""
    kind_hint: str = ""
    # Where upstream has no chart, several go by one name: whose is meant, and a value that tells it from the others.
    publisher: str = ""
    signature: tuple[str, ...] = ()

    def load(self) -> ModuleType:
        return import_module(f"{__name__}.{self.module}")


ADDONS = (
    Addon(
        "Calico",
        "calico",
        ("calico/node",),
        ("kubernetes-services-endpoint",),
        kind="IPPool",
        kind_hint="projectcalico",
    ),
    Addon("Tigera operator", "tigera", charts=("tigera-operator",), kind="Installation", kind_hint="tigera"),
    Addon("Flannel", "flannel", ("flannel",), ("kube-flannel-cfg", "canal-config"), ("flannel", "kube-flannel")),
    Addon(
        "Cilium",
        "cilium",
        ("cilium", "cilium-envoy", "cilium/operator*", "operator-generic"),
        ("cilium-config",),
        ("cilium",),
    ),
    Addon("Antrea", "antrea", ("antrea-*",), ("antrea-config",), ("antrea",)),
    Addon("kube-router", "kube_router", ("kube-router",)),
    Addon("kube-ovn", "kube_ovn", ("kube-ovn",), charts=("kube-ovn",)),
    Addon("kube-ovn's v2 chart", "kube_ovn_v2", charts=("kube-ovn-v2",)),
    Addon("kindnet", "kindnet", ("kindnetd",)),
    Addon(
        "kube-proxy",
        "kube_proxy",
        ("kube-proxy",),
        ("kube-proxy",),
        ("kube-proxy",),
        publisher="stevehipwell",
        signature=("apiServer", "endpoint"),
    ),
    Addon("CoreDNS", "coredns", ("coredns",), ("coredns",), ("coredns",), kind="Service", kind_hint="dns"),
    Addon(
        "node-local-dns",
        "node_local_dns",
        ("k8s-dns-node-cache",),
        charts=("node-local-dns",),
        publisher="deliveryhero",
        signature=("config", "dnsServer"),
    ),
    Addon("ip-masq-agent", "ip_masq_agent", ("ip-masq-agent",), ("ip-masq-agent",)),
    Addon("Azure cloud controller", "azure", ("azure-cloud-controller-manager",), charts=("cloud-provider-azure",)),
    Addon(
        "Hetzner cloud controller",
        "hetzner",
        ("hcloud-cloud-controller-manager",),
        charts=("hcloud-cloud-controller-manager",),
    ),
    Addon("Other cloud controllers", "cloud_controller", ("*cloud-controller-manager",)),
)

# These install an addon above, but their values are not known. Silence would pass for success.
UNKNOWN_CHARTS = ("calico", "canal", "kube-router", "kindnet", "nodelocaldns", "ip-masq-agent")

_ARCHITECTURE = r"-(amd64|arm64|arm|ppc64le|s390x)$"
_WORDS = {image.strip("*").partition("/")[0] for addon in ADDONS for image in addon.images}
# A workload that holds none of these words runs none of the images.
HINTS = tuple(sorted(word for word in _WORDS if not any(other in word for other in _WORDS - {word})))
# Each word is a pass over each object, and Deployments are many. These work in one only on the host's network.
_NODE_AGENTS = ("calico", "flannel", "ip-masq-agent", "k8s-dns-node-cache", "kindnetd", "kube-router")
DEPLOYMENT_HINTS = (*(word for word in HINTS if word not in _NODE_AGENTS), "hostNetwork")


def addon_running(image: str) -> Addon | None:
    # Some registries have no folders, so mirrors write `calico-node` or `mirrored-calico-node`.
    segments = re.sub(_ARCHITECTURE, "", image_path(image)).split("/")
    names = [segments[-1], "-".join(segments[-2:])]
    if segments[-1].startswith(("mirrored-", "hardened-")):
        words = segments[-1].split("-")
        names += ["-".join(words[start:]) for start in range(1, len(words))]
    for addon in ADDONS:
        if any(_fits(name, pattern.replace("/", "-")) for pattern in addon.images for name in names):
            return addon
    return None


def _fits(name: str, pattern: str) -> bool:
    if pattern.startswith("*"):
        return name.endswith(pattern[1:])
    return name.startswith(pattern[:-1]) if pattern.endswith("*") else name == pattern
