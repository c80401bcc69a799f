"""kube-router. It reads pod ranges from the nodes, and has no --cluster-cidr."""

from krmkit.networks import endpoint

from ..container import Container
from ..editable import Editable
from ..injection import Injection
from ..network import joined

NAME = "kube-router"


def configure(container: Container, injection: Injection) -> None:
    services = injection.network.one_per_family("services", NAME)
    families = injection.network.families(NAME)
    container.set_flag("service-cluster-ip-range", joined(services.values()), default="10.96.0.0/12")
    container.set_switch("enable-ipv4", 4 in families, default=True)
    container.set_switch("enable-ipv6", 6 in families, default=False)
    if 4 not in families and container.flag("router-id") is None and container.flag("run-router") != "false":
        # BGP takes its router ID from the IPv4 address, and there is none.
        container.set_flag("router-id", "generate")
    # An init container copies the kubeconfig to the host.
    for config_map in {held.item: held for sibling in container.siblings() for held in sibling.config_maps()}.values():
        if config_map.text("data", "kubeconfig"):
            _kubeconfig(config_map.at("data", "kubeconfig"), injection)


def _kubeconfig(place: Editable, injection: Injection) -> None:
    # Text first: with its placeholders the file is not YAML.
    text = place.text()
    if "%CLUSTERCIDR%" in text:
        text = text.replace("%CLUSTERCIDR%", joined(injection.network.ranges("pods", NAME)))
    if "%APISERVER%" in text:
        if injection.network.endpoint is None:
            raise injection.network.unstated("API endpoint", "endpoint", NAME)
        text = text.replace("%APISERVER%", injection.network.endpoint.url)
    place.set_text(value=text)
    kubeconfig = place.embedded()
    if kubeconfig.get("clusterCIDR") is not None:
        kubeconfig.set("clusterCIDR", value=joined(injection.network.ranges("pods", NAME)))
    endpoint.update_kubeconfig(kubeconfig, NAME, injection)
