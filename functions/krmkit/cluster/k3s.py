"""The config.yaml of a k3s or RKE2 server, whose keys are the server's flags."""

import os

from krm_sdk import KubeObject, Result, View
from krmkit.kube.references import Index

from .ranges import Ranges, parse_ranges
from .readers import Kind, Reader, dns_flags, fields

# By the family of the node's first address.
DEFAULTS = {"pods": {4: "10.42.0.0/16", 6: "fd00:42::/56"}, "services": {4: "10.43.0.0/16", 6: "fd00:43::/112"}}
# Flags that only a server takes, and that no other file is likely to have as a top-level key.
SERVER_FLAGS = (
    "cluster-cidr", "service-cidr", "cluster-dns", "cluster-domain", "cluster-init", "tls-san", "flannel-backend",
    "write-kubeconfig-mode", "disable-kube-proxy", "disable-network-policy", "kube-apiserver-arg",
    "kube-controller-manager-arg", "disable-cloud-controller", "disable-helm-controller", "etcd-expose-metrics",
)  # fmt: skip
# What a server installs by itself, unless `disable` names it.
_COMPONENTS = ("traefik", "servicelb", "local-storage", "rke2-")
_RKE2_CNIS = ("calico", "canal", "cilium", "flannel", "multus", "none")


def _values(config: KubeObject, flag: str) -> list[View]:
    """A flag's value may be a list, and `flag+` adds to it."""
    places = [config.at(key) for key in (flag, f"{flag}+") if config.get(key)]
    return [value for place in places for value in (place.each() if place.is_list() else [place])]


def _parts(config: KubeObject, flag: str) -> list[tuple[str, View]]:
    return [(part.strip(), value) for value in _values(config, flag) for part in (value.get_text() or "").split(",")]


def _ranges(flag: str, purpose: str) -> Reader[Ranges]:
    def read(config: KubeObject, _: Index) -> Ranges:
        if parts := _parts(config, flag):
            return parse_ranges((text, value.location) for text, value in parts)
        family = 6 if any(":" in address for address, _ in _parts(config, "node-ip")[:1]) else 4
        return parse_ranges([(DEFAULTS[purpose][family], config.at(flag).location)])

    return read


def _dns_addresses(config: KubeObject, _: Index) -> list[View]:
    given = [place for word in _values(config, "kubelet-arg") for place in dns_flags(word)]
    return [*given, config.at("cluster-dns")]


def _unread_drop_ins(config: KubeObject, _: Index) -> list[Result]:
    if not (config.source and os.path.isdir(folder := f"{config.source}.d")):
        return []
    problem = f"the files in {folder} may change the cluster's networks, and were not read"
    return [Result("warning", f"{problem}; make a copy with their settings merged in, and use that", config.location)]


def _is_server_config(item: KubeObject) -> bool:
    if any(key.removesuffix("+") in SERVER_FLAGS for key in item.keys()):
        return True
    if any(str(value.get()).startswith(_COMPONENTS) for value in _values(item, "disable")):
        return True
    # Charts' values have a `cni` too, but that is a map.
    cnis = [] if item.is_map("cni") else [value.get() for value in _values(item, "cni")]
    return bool(cnis) and all(str(cni).partition(",")[0] in _RKE2_CNIS for cni in cnis)


SERVER_CONFIG = Kind(
    _ranges("cluster-cidr", "pods"),
    _ranges("service-cidr", "services"),
    domain=fields("cluster-domain"),
    dns_addresses=_dns_addresses,
    unread=_unread_drop_ins,
    tool="k3s",
    recognises=_is_server_config,
)
