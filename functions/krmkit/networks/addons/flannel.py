"""Flannel, alone or as part of Canal."""

from krm_sdk import KrmError
from krmkit.definitions import Range

from ..container import Container
from ..editable import Editable
from ..injection import Injection
from ..network import require_block

NAME = "Flannel"
_FILE = "net-conf.json"
_IPV6_BACKENDS = ("vxlan", "wireguard", "host-gw")


def configure(container: Container, injection: Injection) -> None:
    for config_map in container.config_maps(required=_FILE):
        configure_config_map(config_map, injection)


def configure_config_map(config_map: Editable, injection: Injection) -> None:
    if not config_map.view.has("data", _FILE):
        return
    conf = config_map.embedded("data", _FILE)
    pods = _pods(conf.get("Backend", "Type", default="udp"), conf.at("Backend", "Type"), injection)
    for family, prefix in ((4, ""), (6, "IPv6")):
        conf.set(f"EnableIPv{family}", value=family in pods, default=family == 4)
        if family in pods:
            require_block(
                pods[family],
                conf.number(prefix + "SubnetLen", default=0) or 128,
                "Flannel's subnets",
                prefix + "SubnetLen",
            )
            conf.set(prefix + "Network", value=str(pods[family]))
        else:
            conf.remove(prefix + "Network")


def configure_values(values: Editable, injection: Injection) -> None:
    pods = _pods(values.get("flannel", "backend", default="vxlan"), values.at("flannel", "backend"), injection)
    # The chart switches a family off when its range is empty.
    values.set("podCidr", value=str(pods.get(4, "")))
    values.set("podCidrv6", value=str(pods.get(6, "")), default="")


def _pods(backend: object, at: Editable, injection: Injection) -> dict[int, Range]:
    pods = injection.network.one_per_family("pods", NAME)
    if 6 in pods and backend not in _IPV6_BACKENDS:
        raise KrmError("this Flannel backend cannot carry IPv6", at, advice=f"use one of {', '.join(_IPV6_BACKENDS)}")
    for pool in pods.values():
        smallest = pool.network.max_prefixlen - 4
        if pool.network.prefixlen > smallest:
            raise KrmError(
                f"{pool} is too small for Flannel's subnets", pool.location, advice=f"use a /{smallest} or larger"
            )
    return pods
