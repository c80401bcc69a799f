"""Cilium, from a rendered chart or through its values."""

import re

from krm_sdk import KrmError
from krmkit.definitions import Range
from krmkit.networks import endpoint

from ..container import Container
from ..editable import OPT_OUT_HINT, Editable, is_opted_out
from ..helm_values import HelmValues
from ..injection import Injection
from ..network import covers, joined, network_in, require_block

NAME = "Cilium"
_CHART_MASK = {4: 24, 6: 120}
_OPERATOR_MASK = {4: 24, 6: 112}
# The operator's allocator refuses an IPv6 pool of more than 2**16 blocks.
_MAX_IPV6_BITS = 16
# Here pods get addresses of the cloud's network, and Cilium finds that itself.
_CLOUD_IPAM = ("eni", "azure", "alibabacloud", "delegated-plugin")
_CONFIG_KEYS = {
    key.format(family)
    for key in ("enable-ipv{}", "cluster-pool-ipv{}-cidr", "ipv{}-native-routing-cidr")
    for family in (4, 6)
}


def configure(container: Container, injection: Injection) -> None:
    configs = _config_maps(container)
    for config_map in configs:
        if not is_opted_out(config_map.item):
            with injection.collecting():
                configure_config_map(config_map, injection)
    is_alone = any(
        _replaces_proxy(config_map.get("data", "kube-proxy-replacement"))
        and not config_map.get("data", "k8s-api-server-urls")
        for config_map in configs
    )
    for sibling in container.siblings():
        if sibling.env(endpoint.HOST) is not None:
            endpoint.update_env(sibling, NAME)
        elif is_alone and sibling.env("CILIUM_K8S_NAMESPACE") and (found := injection.network.endpoint):
            sibling.set_env({endpoint.HOST: found.host, endpoint.PORT: str(found.port)})


def configure_config_map(config_map: Editable, injection: Injection) -> None:
    data = config_map.at("data")
    ipam = data.get("ipam", default="cluster-pool")
    is_native = data.get("routing-mode") == "native" or data.get("tunnel") == "disabled"
    families = injection.network.families(NAME)
    if data.is_on("enable-ipv4", default=True) != (4 in families):
        why = "Cilium's chart also derives its probes' addresses from ipv4.enabled, and those are left as they are"
        advice = f"render the chart with ipv4.enabled={str(4 in families).lower()}, or give its release"
        injection.cannot_tell(why, data.at("enable-ipv4").location, advice=advice)
    for family in (4, 6):
        # The agent's own default for both is on.
        data.set(f"enable-ipv{family}", value=str(family in families).lower(), default="true")
        pool, mask = f"cluster-pool-ipv{family}-cidr", f"cluster-pool-ipv{family}-mask-size"
        if ipam == "cluster-pool" and family in families:
            ranges = _pods(family, injection)
            data.set(pool, value=joined(ranges, " "))
            size = _mask_size(ranges, data.at(mask), mask)
            data.set(mask, value=str(size), default=str(_OPERATOR_MASK[family]))
        elif ipam == "cluster-pool":
            # The operator exits on a pool of a family that is off.
            data.remove(pool)
        if family in families and ipam not in _CLOUD_IPAM:
            masquerades = data.is_on(f"enable-ipv{family}-masquerade", default=True)
            is_needed = is_native and masquerades and not data.is_on("enable-ip-masq-agent")
            _native_routing(data.at(f"ipv{family}-native-routing-cidr"), family, is_needed, injection)
    _warn_of_pools(data.at("ipam"), injection)
    if not is_native:
        _underlay(data.at("underlay-protocol"), families, "ipv4")


def configure_values(values: HelmValues, injection: Injection) -> None:
    _check_hidden_settings(values)
    with injection.collecting():
        _range_values(values, injection)
    _endpoint_values(values, injection)


def _range_values(values: HelmValues, injection: Injection) -> None:
    is_cloud = any(values.is_on(cloud, "enabled") for cloud in ("eni", "azure", "alibabacloud"))
    ipam = "eni" if is_cloud else values.get("ipam", "mode", default="cluster-pool")
    is_native = (
        values.get("routingMode") == "native" or values.get("tunnel") == "disabled" or values.is_on("gke", "enabled")
    )
    families = injection.network.families(NAME)
    for family in (4, 6):
        values.set(f"ipv{family}", "enabled", value=family in families, default=family == 4)
        if ipam == "cluster-pool" and family in families:
            operator, mask = values.at("ipam", "operator"), f"clusterPoolIPv{family}MaskSize"
            ranges = _pods(family, injection)
            operator.set(f"clusterPoolIPv{family}PodCIDRList", value=[str(cidr) for cidr in ranges])
            # Older charts read only this.
            if operator.get(f"clusterPoolIPv{family}PodCIDR"):
                operator.set(f"clusterPoolIPv{family}PodCIDR", value=str(ranges[0]))
            size = _mask_size(ranges, operator.at(mask), mask)
            if size != operator.number(mask, default=_CHART_MASK[family]):
                operator.set(mask, value=size)
        if family in families and ipam not in _CLOUD_IPAM:
            masquerades = values.is_on(f"enableIPv{family}Masquerade", default=True)
            is_needed = is_native and masquerades and not values.is_on("ipMasqAgent", "enabled")
            _native_routing(values.at(f"ipv{family}NativeRoutingCIDR"), family, is_needed, injection)
    _warn_of_pools(values.at("ipam", "mode"), injection)
    if not is_native:
        # From 1.20 the chart leaves the choice to the agent.
        chooses = _is_at_least(values.chart.version, 20)
        _underlay(values.at("underlayProtocol"), families, "auto" if chooses else "ipv4")
        if families == {6} and _is_at_least(values.chart.version, 18) is False:
            problem = "before 1.18, Cilium cannot tunnel without IPv4"
            injection.needs_hand_edit(problem, values.location, advice="upgrade it, or set routingMode to native")


def _endpoint_values(values: HelmValues, injection: Injection) -> None:
    host, port = "k8sServiceHost", "k8sServicePort"
    if values.get(host):
        endpoint.update_fields(values, host, port, NAME, injection)
    elif values.get("k8sServiceHostRef", "name") or values.get("k8s", "apiServerURLs"):
        return
    elif _replaces_proxy(values.get("kubeProxyReplacement")) and (found := injection.network.endpoint):
        endpoint.set_fields(values, host, port, found)


def _check_hidden_settings(values: HelmValues) -> None:
    for key in sorted(_CONFIG_KEYS):
        if values.get("extraConfig", key) is not None:
            problem = "this overrides what the chart makes of the cluster's networks"
            raise KrmError(problem, values.at("extraConfig", key), advice="remove it, and use the chart's own value")
    if values.is_partial and not values.only_stated and not (values.get("routingMode") or values.get("tunnel")):
        problem = "the release's other values are not read, and may route natively to a range that is not the cluster's"
        raise KrmError(problem, values, advice="set routingMode here, to tunnel or native")


def _warn_of_pools(mode: Editable, injection: Injection) -> None:
    if mode.get() == "multi-pool" and mode.item not in injection.targeted:
        problem = "the ranges of Cilium's multi-pool mode are not checked"
        injection.cannot_tell(problem, mode.location, advice=f"add a target for this object, or {OPT_OUT_HINT}")


def _config_maps(container: Container) -> list[Editable]:
    """Return Cilium's ConfigMap, which the agent does not mount, by the variables that its pod takes from it."""
    references = container.pod_config_maps()
    references += [held for sibling in container.siblings() for held in sibling.env_config_maps()]
    found = list({held.item: held for held in references if held.view.has("data", "enable-ipv4")}.values())
    if not found and container.runs("cilium-agent") and not (found := container.config_maps_named("cilium-config")):
        raise container.missing("Cilium's settings")
    return found


def _underlay(place: Editable, families: set[int], default: str) -> None:
    """Give the tunnel between nodes a family that the agent has switched on."""
    if len(families) == 1 and place.get(default=default) not in ("auto", wanted := f"ipv{min(families)}"):
        place.set(value=wanted)


def _is_at_least(version: str, minor: int) -> bool | None:
    """Return whether the chart is at least 1.MINOR, or None if its version is absent or a range."""
    found = re.fullmatch(r"v?1\.([0-9]{1,3})\.[\w.+*-]+", version)
    return int(found[1]) >= minor if found else None


def _replaces_proxy(setting: object) -> bool:
    """Return whether Cilium replaces kube-proxy, and so cannot reach the API server through its Service."""
    return str(setting).lower() in ("true", "strict")


def _pods(family: int, injection: Injection) -> list[Range]:
    return [cidr for cidr in injection.network.ranges("pods", NAME) if cidr.family == family]


def _mask_size(ranges: list[Range], place: Editable, setting: str) -> int:
    family = ranges[0].family
    size = place.number(default=_CHART_MASK[family])
    widest = min(cidr.network.prefixlen for cidr in ranges)
    if family == 6 and size > widest + _MAX_IPV6_BITS:
        if size != _CHART_MASK[6]:
            problem = f"Cilium's operator refuses to cut a /{widest} into blocks of /{size}"
            raise KrmError(problem, place, advice=f"set {setting} to {widest + _MAX_IPV6_BITS} or less")
        # Nobody chose the chart's default. A /64 for each node is the custom, where that leaves 256 of them.
        size = 64 if 48 <= widest <= 56 else widest + _MAX_IPV6_BITS
    for cidr in ranges:
        require_block(cidr, size, "Cilium's node blocks", setting)
    return size


def _native_routing(place: Editable, family: int, is_needed: bool, injection: Injection) -> None:
    if not place.get() and not is_needed:
        return
    ranges = _pods(family, injection)
    # One that holds the pods already may be the whole routed network, on purpose.
    if all(covers(network_in(place.get()), cidr.network) for cidr in ranges):
        return
    if len(ranges) > 1:
        raise KrmError(
            f"this takes one range, but pods have {joined(ranges, ' and ')}",
            place,
            advice="write one that holds them all",
        )
    place.set(value=str(ranges[0]))
