"""CoreDNS. Its Service must have the address that the kubelet hands to pods."""

import re

from krm_sdk import KrmError, KubeObject
from krmkit.definitions import DEFAULT_DOMAIN
from krmkit.known_addons import Addon
from krmkit.networks import corefile

from ..container import Container
from ..editable import OPT_OUT_HINT, Editable
from ..helm_values import HelmValues
from ..injection import Injection

NAME = "CoreDNS"
_APPS = ("kube-dns", "coredns")


def configure(container: Container, injection: Injection) -> None:
    is_listed = any(config_map.view.has("data", "Corefile") for config_map in container.pod_config_maps())
    if not is_listed and injection.network.domain not in (None, DEFAULT_DOMAIN):
        raise container.missing("the Corefile")
    for config_map in container.config_maps():
        configure_config_map(config_map, injection)


def configure_config_map(config_map: Editable, injection: Injection) -> None:
    text = config_map.text("data", "Corefile")
    plugins = re.findall(r"^[ \t]*kubernetes[ \t]+(.*)", corefile.without_comments(text), re.MULTILINE)
    # A second use of the plugin serves another cluster.
    if plugins and (rename := _rename(plugins[0].rstrip().removesuffix("{"), injection)):
        config_map.set_text("data", "Corefile", value=corefile.rename_domain(text, *rename))


def configure_objects(services: list[KubeObject], addon: Addon, injection: Injection) -> None:
    found = [item for item in services if item.group == "" and _is_cluster_dns(item)]
    found = [item for item in found if injection.takes(item, addon)]
    # A consumed source and its generated copy are one Service.
    for group in ([item for item in found if item.is_local_config == local] for local in (False, True)):
        chosen = [item for item in group if "kube-dns" in item.names] or group
        chosen = [item for item in chosen if item.get("spec", "clusterIP")] or chosen
        if len({item.identity for item in chosen}) > 1:
            problem = (
                f"this and {chosen[0].location} both look like the cluster's DNS Service, and cannot share its address"
            )
            raise KrmError(problem, chosen[-1], advice=f"if this is not it, {OPT_OUT_HINT}")
        for item in chosen:
            _service(injection.edit(item).at("spec"), injection)


def configure_values(values: HelmValues, injection: Injection) -> None:
    if not values.is_on("isClusterService", default=True):
        return
    with injection.collecting():
        _service(values.at("service"), injection)
    if not (values.get("servers") or values.only_stated) and injection.network.domain not in (None, DEFAULT_DOMAIN):
        problem = f"the chart's default servers answer for {DEFAULT_DOMAIN}, not {injection.network.domain}"
        raise KrmError(f"{problem}, and Helm cannot patch a list", values, advice="copy `servers` into these values")
    for server in values.each("servers"):
        for plugin in server.each("plugins"):
            if plugin.get("name") == "kubernetes" and (rename := _rename(plugin.text("parameters"), injection)):
                plugin.set("parameters", value=corefile.rename_domain(plugin.text("parameters"), *rename))


def _rename(zones: str, injection: Injection) -> tuple[str, str] | None:
    """Return the old and the new domain, or None if the plugin serves the cluster's already."""
    names = [zone.removesuffix(".") for zone in zones.split() if not corefile.is_reverse(zone) and zone != "."]
    # CoreDNS fills in {$NAME} itself; kubeadm's and upstream's templates have other placeholders.
    if not names or names[0].startswith("{$"):
        return None
    domain = injection.network.domain or (
        None if re.fullmatch("[a-z0-9.-]+", names[0]) else injection.network.service_domain
    )
    return (names[0], domain) if domain and domain not in names else None


def _is_cluster_dns(service: KubeObject) -> bool:
    apps = (service.label("k8s-app"), service.get("spec", "selector", "k8s-app"))
    if not (any(app in _APPS for app in apps) or "kube-dns" in service.names):
        return False
    # node-local-dns brings a second Service with the same label, which must get another address.
    if service.label("kubernetes.io/name") == "KubeDNSUpstream" or any("upstream" in name for name in service.names):
        return False
    has_address = service.get("spec", "clusterIP") != "None" and service.get("spec", "type") != "ExternalName"
    return has_address and any(port.get("port") == 53 for port in service.each("spec", "ports"))


def _service(spec: Editable, injection: Injection) -> None:
    addresses = injection.network.dns_addresses(NAME)
    policy = spec.get("ipFamilyPolicy")
    if policy == "SingleStack":
        del addresses[1:]
    spec.set("clusterIP", value=str(addresses[0]))
    if injection.network.is_unknown("services"):
        # The Service's families are unknown too.
        if spec.get("clusterIPs"):
            spec.set("clusterIPs", 0, value=str(addresses[0]))
        return
    if len(addresses) > 1 or spec.get("clusterIPs"):
        spec.set("clusterIPs", value=[str(address) for address in addresses])
    if spec.get("ipFamilies"):
        spec.set("ipFamilies", value=[f"IPv{address.version}" for address in addresses])
    if (len(addresses) > 1 and not policy) or (len(addresses) == 1 and policy == "RequireDualStack"):
        spec.set("ipFamilyPolicy", value="PreferDualStack")
