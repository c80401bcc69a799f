"""Calico from its plain manifest."""

from krm_sdk import KrmError, KubeObject
from krmkit.definitions import Range
from krmkit.known_addons import Addon
from krmkit.model.gap import GapError
from krmkit.networks import endpoint

from ..container import UNKNOWN, Container
from ..editable import OPT_OUT_HINT, Editable, is_opted_out
from ..injection import Injection
from ..network import covers, joined, network_in, require_block

NAME = "Calico"
_IPV6_NAT = "CALICO_IPV6POOL_NAT_OUTGOING"
DEFAULT_BLOCK = {4: 26, 6: 122}
_ALLOWED_BLOCKS = {4: range(20, 33), 6: range(116, 129)}


def configure(node: Container, injection: Injection) -> None:
    endpoint.update_env(node, NAME)
    # In Canal and in policy-only mode, addresses are another plugin's business.
    if node.env("CALICO_NETWORKING_BACKEND") == "none":
        if any(cidr.family == 6 for cidr in injection.network.stated["pods"]):
            _configure_ipam(node, {4, 6}, injection)
        return
    pods = injection.network.one_per_family("pods", NAME)
    env = _pools(node, pods, injection) | _node_addresses(node, set(pods))
    _configure_ipam(node, set(pods), injection)
    node.set_env(env)


def configure_config_map(config_map: Editable, injection: Injection) -> None:
    endpoint.update_fields(config_map.at("data"), endpoint.HOST, endpoint.PORT, NAME, injection)


def configure_objects(pools: list[KubeObject], addon: Addon, injection: Injection) -> None:
    """Check each IPPool. None is edited, since pools are the user's plan for dividing the range."""
    for pool in pools:
        with injection.collecting():
            if (
                pool.group.endswith("projectcalico.org")
                and _is_for_pods(spec := injection.edit(pool).at("spec"))
                and injection.takes(pool, addon)
            ):
                _check_pool(spec, injection)


def _is_for_pods(pool: Editable) -> bool:
    is_unused = pool.is_on("disabled") or pool.get("nodeSelector") == "!all()"
    return not is_unused and allows_workloads(pool)


def allows_workloads(pool: Editable) -> bool:
    return "Workload" in str(pool.get("allowedUses") or "Workload")


def _check_pool(spec: Editable, injection: Injection) -> None:
    pods, network = injection.network.ranges("pods", NAME), network_in(spec.get("cidr"))
    is_inside = network is not None and any(covers(cidr.network, network) for cidr in pods)
    if not is_inside and spec.item not in injection.targeted:
        fix = f"move it inside, name its fields in spec.targets, or {OPT_OUT_HINT}"
        injection.conflict(
            f"this pool is not inside the pod range {joined(pods)}", spec.at("cidr").location, advice=fix
        )


def check_block(pool: Range, size: object, setting: str, at: Editable) -> None:
    allowed = _ALLOWED_BLOCKS[pool.family]
    if str(size) not in map(str, allowed):
        fix = f"set it between {allowed[0]} and {allowed[-1]}"
        raise KrmError(f"{setting} is not a block size that Calico takes for IPv{pool.family}", at, advice=fix)
    require_block(pool, int(str(size)), "Calico's block size", setting)


def _pools(node: Container, pods: dict[int, Range], injection: Injection) -> dict[str, str | None]:
    names = {family: f"CALICO_IPV{family}POOL_CIDR" for family in (4, 6)}
    at = node.fields.at("env")
    if (node.env("NO_DEFAULT_POOLS") or "").lower() == "true":
        if any(node.env(name) for name in names.values()):
            raise KrmError(
                "calico-node exits if NO_DEFAULT_POOLS=true comes with a pool's CIDR", at, advice="remove one of them"
            )
        if not injection.index.of_kind("IPPool"):
            problem = "NO_DEFAULT_POOLS is true, so no pool is set"
            injection.cannot_tell(problem, at.location, advice="list your IPPools to have them checked")
        return {}
    # Left unset, the IPv4 pool would default to 192.168.0.0/16.
    wanted: dict[str, str | None] = {names[4]: "none", names[6]: "none" if node.env(names[6]) == "none" else None}
    for family, pool in pods.items():
        setting = f"CALICO_IPV{family}POOL_BLOCK_SIZE"
        if (size := node.env(setting)) != UNKNOWN:
            check_block(pool, size or DEFAULT_BLOCK[family], setting, at)
        wanted[names[family]] = str(pool)
    # Calico masquerades only IPv4 by default, and pods in a private IPv6 pool would reach nothing outside.
    is_new = 6 in pods and node.env(names[6]) in (None, "", "none")
    if is_new and covers(network_in("fc00::/7"), pods[6].network) and not node.env(_IPV6_NAT):
        wanted[_IPV6_NAT] = "false" if node.env("CALICO_IPV4POOL_NAT_OUTGOING") == "false" else "true"
    return wanted


def _node_addresses(node: Container, families: set[int]) -> dict[str, str | None]:
    wanted: dict[str, str | None] = {}
    if 6 in families:
        if node.env("IP6") in (None, "", "none"):
            wanted["IP6"] = "autodetect"
        wanted["FELIX_IPV6SUPPORT"] = "true"
    elif node.env("CALICO_IPV6POOL_CIDR") not in (None, "", "none"):
        # Detection is fatal on a node with no IPv6 address.
        wanted |= {"IP6": None, "FELIX_IPV6SUPPORT": "false"}
    if 4 not in families:
        # BGP takes its router ID from the IPv4 address, and there is none.
        wanted |= {"IP": "none", "CALICO_ROUTER_ID": node.env("CALICO_ROUTER_ID") or "hash"}
    elif node.env("IP") == "none":
        wanted["IP"] = "autodetect"
    return wanted


def _configure_ipam(node: Container, families: set[int], injection: Injection) -> None:
    installers = [sibling for sibling in node.siblings() if sibling.env("CNI_NETWORK_CONFIG") is not None]
    places = [place for sibling in installers for place in sibling.env_sources("CNI_NETWORK_CONFIG")]
    if not places and families != {4} and any(sibling.env("CNI_NETWORK_CONFIG") == UNKNOWN for sibling in installers):
        problem = "IPv6 must be switched on in Calico's cni_network_config, whose ConfigMap is not in the list"
        raise GapError(problem, node.fields, advice=f"list it, or {OPT_OUT_HINT}")
    if not places and families != {4}:
        injection.needs_hand_edit(
            "found no ConfigMap with the CNI config", node.fields.location, advice='set "assign_ipv6": "true" in it'
        )
    for place in places:
        if is_opted_out(place.item) or (families == {4} and "assign_ipv" not in place.text()):
            continue
        config = place.embedded()
        for index in range(len(config.view.each("plugins"))):
            ipam = config.at("plugins", index, "ipam")
            if ipam.get("type") == "calico-ipam":
                ipam.set("assign_ipv4", value=str(4 in families).lower(), default="true")
                ipam.set("assign_ipv6", value=str(6 in families).lower(), default="false")
            elif ipam.get("type") == "host-local" and 6 in families and "usePodCidrIPv6" not in place.text():
                problem = "host-local gives pods no IPv6 address as it is set up"
                injection.needs_hand_edit(problem, ipam.location, advice="add a range with the subnet usePodCidrIPv6")
