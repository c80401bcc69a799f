"""Addresses and ranges that must stay clear of the cluster's pods and services."""

from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address

from krm_sdk import KrmError, KubeObject, Location
from krmkit.definitions import Address, GapError
from krmkit.kube.flags import flags
from krmkit.kube.workloads import containers, image_name, pod_spec

from .editable import Editable, is_opted_out
from .injection import Injection
from .network import network_in

_POOL_GROUPS = {"IPAddressPool": "metallb.io", "AddressPool": "metallb.io", "CiliumLoadBalancerIPPool": "cilium.io"}


def check_collisions(injection: Injection) -> None:
    _check_endpoint(injection)
    _check_kubelets(injection)
    check_pools(injection)
    if injection.spec.distinct or injection.spec.reserved:
        from .distinct import check_distinct

        with injection.collecting():
            check_distinct(injection)


def check_pools(injection: Injection) -> None:
    for item in _pool_holders(injection):
        with injection.collecting():
            for text, place in () if is_opted_out(item) else _pools(Editable(item, item, injection.changes)):
                check_pool(text, place, injection)


def check_pool(text: str, place: Editable, injection: Injection) -> None:
    if not place.is_unknown(text):
        what = "address" if set(text).isdisjoint("/-") else "pool"
        _check_span(f"the load balancer {what} {text}", text, place.location, injection)


def kube_vip_pools(data: Editable) -> Iterator[tuple[str, Editable]]:
    """From the settings of kube-vip's cloud provider."""
    for key, text in settings.items() if isinstance(settings := data.get(), dict) else ():
        if str(key).startswith(("cidr-", "range-")):
            yield from ((part, data.at(key)) for part in str(text).split(","))


def _check_endpoint(injection: Injection) -> None:
    network = injection.network
    # An endpoint that cannot be read is reported by the addon that needs it.
    with suppress(KrmError):
        if (endpoint := network.endpoint) is None:
            return
        # The first address of the service range is the API server's own.
        if all(endpoint.host != str(cidr.network.network_address + 1) for cidr in network.stated["services"]):
            is_given = network.given_endpoint or network.cluster is None
            at = network.cluster.endpoint_location if network.cluster and not is_given else network.step.at("endpoint")
            _check_span(f"the API endpoint {endpoint.host}", endpoint.host, at, injection)


def _check_kubelets(injection: Injection) -> None:
    """Pods ask the address that the kubelets give them, whether or not the DNS Service is in the list."""
    network = injection.network
    if network.cluster is None or not network.stated["services"]:
        return
    try:
        for addresses in () if network.given_dns else network.cluster.kubelets_dns_addresses():
            for address, at in addresses:
                network.require_service_address(address, at)
        stated = network.kubelets_dns_addresses
    except GapError as error:
        for result in () if network.given_dns else error.results:
            injection.cannot_tell(result.message, result.location)
        return
    except KrmError as error:
        injection.needs_hand_edit(error.results[0].message, error.results[0].location)
        return
    for address, at in stated if network.given_dns else ():
        is_a_service = any(address in cidr.network for cidr in network.stated["services"])
        if is_a_service and address not in network.dns_addresses("The kubelet"):
            problem = f"the kubelets send pods to {address}, but the step's dnsAddress is {network.given_dns}"
            injection.needs_hand_edit(f"{problem}; remove that, or write the same here", at)


def _pool_holders(injection: Injection) -> Iterator[KubeObject]:
    for kind, group in _POOL_GROUPS.items():
        yield from injection.index.of_kind(kind, group=group)
    for kind, word in (
        ("ConfigMap", "address-pools"),
        ("ConfigMap", "kubevip"),
        ("DaemonSet", "kube-vip"),
        ("Pod", "kube-vip"),
    ):
        yield from (item for item in injection.index.of_kind(kind) if item.may_contain(word))


def _pools(holder: Editable) -> Iterator[tuple[str, Editable]]:
    """Each as an address, a CIDR or FIRST-LAST, with its place."""
    item = holder.item
    if item.kind == "CiliumLoadBalancerIPPool":
        for block in (
            () if holder.is_on("spec", "disabled") else holder.each("spec", "blocks") + holder.each("spec", "cidrs")
        ):
            ends = [block.view.get_text(key) for key in ("cidr", "start", "stop")]
            yield "-".join(filter(None, ends)), block
    elif item.kind in _POOL_GROUPS:
        yield from ((entry.view.get_text() or "", entry) for entry in holder.each("spec", "addresses"))
    elif item.kind == "ConfigMap" and "kubevip" in item.names:
        yield from kube_vip_pools(holder.at("data"))
    elif item.kind == "ConfigMap":
        # MetalLB's own, until 0.13.
        if "address-pools:" in (item.get_text("data", "config") or ""):
            for entry in item.find("data.config.address-pools.*.addresses.*"):
                yield entry.get_text() or "", Editable(item, entry, holder.changes)
    elif pod := pod_spec(item):
        for container in containers(pod):
            if image_name(container.get_str("image", default="")).rpartition("/")[2].startswith("kube-vip"):
                for variable in container.each("env"):
                    if variable.get("name") in ("address", "vip_address"):
                        yield variable.get_text("value") or "", Editable(item, variable.at("value"), holder.changes)
                for flag in flags(container):
                    if flag.name in ("address", "vip"):
                        yield flag.value or "", Editable(item, flag.word, holder.changes)


def _check_span(what: str, text: str, at: Location, injection: Injection) -> None:
    if (span := _span(text)) is None:
        return
    first, last = span
    for purpose in ("pods", "services"):
        if purpose == "pods" and injection.network.cluster and injection.network.cluster.has_flat_network:
            continue
        for cidr in injection.network.stated[purpose]:
            network = cidr.network
            if first.version == network.version and int(first) <= int(network[-1]) and int(network[0]) <= int(last):
                how = "lies inside" if first in network and last in network else "overlaps"
                problem = f"{what} {how} the {purpose[:-1]} range {cidr}, so traffic to it would go astray"
                injection.needs_hand_edit(f"{problem}; move one of them", at)


def _span(text: str) -> tuple[Address, Address] | None:
    """None for a name or a placeholder."""
    if network := network_in(text):
        return network[0], network[-1]
    try:
        first, last = (ip_address(part.strip()) for part in text.split("-"))
    except ValueError:
        return None
    return first, last
