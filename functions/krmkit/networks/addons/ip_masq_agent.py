"""ip-masq-agent. Its list is only added to: the other entries are networks that the user routes."""

from krm_sdk import KrmError
from krmkit.definitions import require_final
from krmkit.model.gap import GapError

from ..container import Container
from ..editable import OPT_OUT_HINT, Editable
from ..injection import Injection
from ..network import covers, joined, network_in

NAME = "ip-masq-agent"
_LIST = "nonMasqueradeCIDRs"
# What the agent assumes with no list, and what --nomasq-all-reserved-ranges adds to that.
_PRIVATE = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"]
_RESERVED = [
    "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24",
    "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",
]  # fmt: skip


def configure(container: Container, injection: Injection) -> None:
    all_reserved = container.flag("nomasq-all-reserved-ranges") not in (None, "false")
    defaults = _PRIVATE + _RESERVED if all_reserved else _PRIVATE
    # Never switched off: the list may hold IPv6 ranges of the user's.
    if 6 in injection.network.families(NAME):
        container.set_switch("enable-ipv6", True, default=False)
    for config_map in container.config_maps():
        configure_config_map(config_map, injection, defaults)
    if not any(_keys(config_map) for config_map in container.pod_config_maps()) and (
        missing := _missing(defaults, injection)
    ):
        problem = f"with no ConfigMap in the list, the agent would masquerade traffic to {joined(missing, ', ')}"
        fix = f"list its ConfigMap, with `config: '{_LIST}: [{joined(defaults, ', ')}]'` to keep the defaults"
        raise GapError(problem, container.fields, advice=f"{fix}, or {OPT_OUT_HINT}")


def configure_config_map(config_map: Editable, injection: Injection, defaults: list[str] = _PRIVATE) -> None:
    for key in _keys(config_map):
        config = config_map.embedded("data", key)
        # The agent reads keys in any case.
        name = next((key for key in config.view.keys() if key.lower() == _LIST.lower()), _LIST)
        listed = defaults if config.get(name) is None else config.view.get_list(name)
        require_final(joined(listed), config.at(name).location)
        if missing := _missing(listed, injection):
            if len(listed) + len(missing) > config.view.get_int("cidrLimit", default=64):
                raise KrmError(
                    "the cluster's ranges would take the list past its limit", config.at(name), advice="raise cidrLimit"
                )
            config.set(name, value=listed + missing)


def _keys(config_map: Editable) -> list[str]:
    return [
        key
        for key in config_map.view.keys("data")
        if key in ("config", NAME) or _LIST.lower() in config_map.text("data", key).lower()
    ]


def _missing(listed: list[str], injection: Injection) -> list[str]:
    ranges = (
        *injection.network.ranges("pods", NAME),
        *injection.network.stated["services"],
        *injection.network.stated["nodes"],
    )
    networks = [network_in(text) for text in listed]
    # The agent refuses an IPv6 entry unless IPv6 is on, which follows the pods.
    wanted = [cidr for cidr in ranges if cidr.family == 4 or 6 in injection.network.families(NAME)]
    return list(
        dict.fromkeys(str(cidr) for cidr in wanted if not any(covers(outer, cidr.network) for outer in networks))
    )
