"""Finds the addresses that load balancers hand out: those of MetalLB, Cilium and kube-vip."""

from collections.abc import Iterator

from krm_sdk import KubeObject
from krmkit.kube.flags import flags
from krmkit.kube.workloads import containers, image_name, pod_spec

from .editable import Editable
from .injection import Injection

_POOL_GROUPS = {"IPAddressPool": "metallb.io", "AddressPool": "metallb.io", "CiliumLoadBalancerIPPool": "cilium.io"}


def kube_vip_pools(data: Editable) -> Iterator[tuple[str, Editable]]:
    """Yield the pools in the settings of kube-vip's cloud provider, each with its field."""
    for key, text in settings.items() if isinstance(settings := data.get(), dict) else ():
        if str(key).startswith(("cidr-", "range-")):
            yield from ((part, data.at(key)) for part in str(text).split(","))


def pool_holders(injection: Injection) -> Iterator[KubeObject]:
    for kind, group in _POOL_GROUPS.items():
        yield from injection.index.of_kind(kind, group=group)
    for kind, word in (
        ("ConfigMap", "address-pools"),
        ("ConfigMap", "kubevip"),
        ("DaemonSet", "kube-vip"),
        ("Pod", "kube-vip"),
    ):
        yield from (item for item in injection.index.of_kind(kind) if item.may_contain(word))


def pools_in(holder: Editable) -> Iterator[tuple[str, Editable]]:
    """Yield an object's pools, each as an address, a CIDR or FIRST-LAST, with its field."""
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
