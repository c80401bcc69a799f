"""Antrea. As shipped it needs nothing: AntreaProxy is on, and Kubernetes gives nodes their ranges."""

from krm_sdk import KrmError

from ..container import Container
from ..editable import Editable
from ..helm_values import HelmValues
from ..injection import Injection
from ..network import require_block

NAME = "Antrea"
_AGENT, _CONTROLLER = "antrea-agent.conf", "antrea-controller.conf"
_DEFAULT_MASK = {4: 24, 6: 64}


def configure(container: Container, injection: Injection) -> None:
    for name, configure_file in ((_AGENT, _agent), (_CONTROLLER, _controller)):
        if container.runs(name.removesuffix(".conf")):
            for config_map in container.config_maps(required=name):
                configure_file(config_map.embedded("data", name), injection)


def configure_config_map(config_map: Editable, injection: Injection) -> None:
    _agent(config_map.embedded("data", _AGENT), injection)
    _controller(config_map.embedded("data", _CONTROLLER), injection)


def configure_values(values: HelmValues, injection: Injection) -> None:
    # Values that cannot be read may switch these on, and the ranges do no harm otherwise.
    if values.is_partial:
        _services(values, injection)
    _agent(values, injection)
    if values.is_on("nodeIPAM", "enable", default=values.is_partial):
        _node_ipam(values.at("nodeIPAM"), injection)


def _agent(conf: Editable, injection: Injection) -> None:
    if not (
        conf.is_on("antreaProxy", "enable", default=True) and conf.is_on("featureGates", "AntreaProxy", default=True)
    ):
        _services(conf, injection)


def _controller(conf: Editable, injection: Injection) -> None:
    if conf.is_on("nodeIPAM", "enableNodeIPAM"):
        _node_ipam(conf.at("nodeIPAM"), injection)


def _node_ipam(ipam: Editable, injection: Injection) -> None:
    pods = injection.network.one_per_family("pods", NAME)
    for family, pool in pods.items():
        setting = f"nodeCIDRMaskSizeIPv{family}"
        size = ipam.number(setting, default=_DEFAULT_MASK[family])
        require_block(pool, size, "Antrea's node blocks", setting)
        if family == 6 and size > pool.network.prefixlen + 16:
            problem = f"Antrea's allocator refuses to cut {pool} into blocks of /{size}"
            raise KrmError(problem, pool.location, advice=f"use a /{size - 16} or smaller")
    ipam.set("clusterCIDRs", value=[str(cidr) for cidr in pods.values()])
    # These only keep services out of the pods' range, so they are optional.
    if injection.network.stated["services"]:
        _services(ipam, injection)


def _services(conf: Editable, injection: Injection) -> None:
    services = injection.network.one_per_family("services", NAME)
    conf.set("serviceCIDR", value=str(services.get(4, "")), default="")
    conf.set("serviceCIDRv6", value=str(services.get(6, "")), default="")
