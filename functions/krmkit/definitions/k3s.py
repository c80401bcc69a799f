"""The config.yaml of a k3s or RKE2 server, whose keys are the server's flags, and its drop-ins."""

import os
import re
from collections.abc import Iterable

from krm_sdk import KubeObject, Location, View
from krmkit.kube.references import Index
from krmkit.root import Root

from .parts import documents_in, is_yaml_or_template, read_part, unread
from .ranges import Ranges, default_ranges, parse_ranges
from .readers import Kind, Reader, dns_flags, text_of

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


def _values(config: View, flag: str) -> list[View]:
    """Return the values that one file gives a flag, under `flag` or `flag+`."""
    places = [config.at(key) for key in (flag, f"{flag}+") if config.get(key)]
    return [value for place in places for value in (place.each() if place.is_list() else [place])]


def _main_file(config: KubeObject) -> str:
    folder = os.path.dirname(config.source)
    return folder.removesuffix(".d") if folder.endswith((".yaml.d", ".yml.d")) else config.source


def drop_ins_among(items: Iterable[KubeObject]) -> set[KubeObject]:
    """Return the drop-ins that are read as part of another of these items, and so define no cluster of their own."""
    configs = sorted((item for item in items if not item.kind and _is_server_config(item)), key=lambda one: one.source)
    first = {_main_file(config): config.source for config in reversed(configs)}
    return {config for config in configs if config.source != first[_main_file(config)]}


def _layers(config: KubeObject, flag: str) -> list[View]:
    """Return config.yaml and the files of config.yaml.d, in the server's order. `config` may be any one of them."""
    main, root = _main_file(config), Root(os.path.dirname(config.source) or os.curdir)
    if not (main and root.is_folder(folder := f"{main}.d")):
        return [config]
    try:
        listed = os.listdir(root.absolute(folder))
        names = sorted(name for name in listed if is_yaml_or_template(name) and not name.endswith(".json"))
    except OSError as error:
        raise unread(Location(file=folder), str(error.strerror), "make it readable") from None
    layers: list[View] = []
    for path in filter(root.has, [main, *(os.path.join(folder, name) for name in names)]):
        at = Location(file=path)
        layers += [config] if path == config.source else documents_in(read_part(path, config, at), path, flag, at)[:1]
    return [layer for layer in layers if layer.is_map()]


def flag_values(config: KubeObject, flag: str) -> list[View]:
    """Return a flag's values: a later file replaces them, unless it writes `flag+`."""
    values: list[View] = []
    for layer in _layers(config, flag):
        values = ([] if layer.has(flag) else values) + _values(layer, flag)
    return values


def _parts(values: list[View]) -> list[tuple[str, Location]]:
    return [(part.strip(), value.location) for value in values for part in (text_of(value) or "").split(",")]


def _ranges(flag: str, purpose: str) -> Reader[Ranges]:
    def read(config: KubeObject, _: Index) -> Ranges:
        if values := flag_values(config, flag):
            return parse_ranges(_parts(values))
        family = 6 if any(":" in address for address, _ in _parts(flag_values(config, "node-ip")[:1])[:1]) else 4
        return default_ranges(DEFAULTS[purpose][family], config.at(flag).location)

    return read


def _kubelets(config: KubeObject, _: Index) -> list[list[View]]:
    words = flag_values(config, "kubelet-arg")
    given = [place for word in words for place in dns_flags(word)]
    for word in () if given else words:
        if re.match("-*config(-dir)?=", str(word.get())):
            raise unread(word, "the kubelet's own config is on the node", "add cluster-dns to kubelet-arg")
    # Each entry of `cluster-dns` is for one family.
    return [[*given[::-1], place] for place in flag_values(config, "cluster-dns")] or [given[::-1]]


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
    domain=lambda config, _: flag_values(config, "cluster-domain")[-1:],
    kubelets=_kubelets,
    addresses=lambda config, _: flag_values(config, "node-ip") + flag_values(config, "advertise-address"),
    server_flags=lambda config, _: flag_values(config, "kube-apiserver-arg"),
    tool="k3s",
    recognises=_is_server_config,
)
