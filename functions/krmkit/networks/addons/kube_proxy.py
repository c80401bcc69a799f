"""kube-proxy, which uses the pod range to tell the cluster's traffic from the outside's."""

from krmkit.networks import endpoint

from ..container import Container
from ..editable import Editable
from ..injection import Injection
from ..network import joined

NAME = "kube-proxy"


def configure(container: Container, injection: Injection) -> None:
    if container.flag("config") is None or container.flag("cluster-cidr") is not None:
        container.set_flag("cluster-cidr", _pods(injection))
    if container.flag("config") is not None and not any(
        config_files(config_map) for config_map in container.pod_config_maps()
    ):
        raise container.missing("kube-proxy's configuration")
    for config_map in container.config_maps():
        configure_config_map(config_map, injection)


def configure_config_map(config_map: Editable, injection: Injection) -> None:
    for config in config_files(config_map):
        config.set("clusterCIDR", value=_pods(injection))
    for key in ("kubeconfig.conf", "kubeconfig"):
        if config_map.text("data", key):
            endpoint.update_kubeconfig(config_map.embedded("data", key), NAME, injection)


def configure_values(values: Editable, injection: Injection) -> None:
    values.set("config", "clusterCIDR", value=_pods(injection))
    endpoint.update_url(values.at("apiServer", "endpoint"), NAME, injection)


def config_files(config_map: Editable) -> list[Editable]:
    data = config_map.at("data")
    return [data.embedded(key) for key in data.view.keys() if "KubeProxyConfiguration" in data.text(key)]


def _pods(injection: Injection) -> str:
    return joined(injection.network.one_per_family("pods", NAME).values())
