"""Talos: a machine's config, which may have several documents, and talhelper's talconfig.yaml with its patches."""

import os
from collections.abc import Iterator

from krm_sdk import KrmError, KubeObject, Result, View, decode_text, parse_documents
from krmkit.files import read_bytes
from krmkit.kube.references import Index

from .ranges import Ranges, ranges_at
from .readers import Kind, Reader, field, fields, ranges_in, ranges_or, same_file

# By a word that a patch of it holds: each setting's path in the main document, and the kind of the document that
# newer releases move it to.
_SETTINGS: dict[str, tuple[tuple[str, ...], str | None]] = {
    "podSubnets": (("cluster", "network", "podSubnets"), "KubeNetworkConfig"),
    "serviceSubnets": (("cluster", "network", "serviceSubnets"), "KubeNetworkConfig"),
    "dnsDomain": (("cluster", "network", "dnsDomain"), "KubeNetworkConfig"),
    "clusterDNS": (("machine", "kubelet", "clusterDNS"), "KubeletConfig"),
    # No patch holds this word, but each such patch holds the one above.
    "extraConfig.clusterDNS": (("machine", "kubelet", "extraConfig", "clusterDNS"), None),
    "cluster-dns": (("machine", "kubelet", "extraArgs", "cluster-dns"), None),
    "controlPlane": (("cluster", "controlPlane", "endpoint"), None),
}
# Top-level keys that only a talconfig.yaml has.
OWN_KEYS = ("clusterPodNets", "clusterSvcNets")


def _is_machine(item: KubeObject) -> bool:
    return item.is_map("cluster") and (item.has("cluster", "network") or item.has("cluster", "controlPlane"))


def _machine_fields(path: str) -> Reader[list[View]]:
    """In the main document of the definition's file."""
    return lambda item, index: [field(other, path) for other in same_file(item, index, "") if _is_machine(other)]


def _dns_addresses(item: KubeObject, index: Index) -> list[View]:
    moved = [other.at("clusterDNS") for other in same_file(item, index, "KubeletConfig")]
    flag = _machine_fields("machine.kubelet.extraArgs.cluster-dns")(item, index)
    extra = _machine_fields("machine.kubelet.extraConfig.clusterDNS")(item, index)
    return flag + extra + moved + _machine_fields("machine.kubelet.clusterDNS")(item, index)


MACHINE = Kind(
    ranges_in("cluster.network.podSubnets"),
    ranges_in("cluster.network.serviceSubnets"),
    name="cluster.clusterName",
    domain=fields("cluster.network.dnsDomain"),
    dns_addresses=_dns_addresses,
    endpoint=fields("cluster.controlPlane.endpoint"),
    tool="Talos",
    recognises=_is_machine,
)
NETWORK_CONFIG = Kind(
    ranges_in("podSubnets"),
    ranges_in("serviceSubnets"),
    domain=fields("dnsDomain"),
    dns_addresses=_dns_addresses,
    endpoint=lambda item, index: _machine_fields("cluster.controlPlane.endpoint")(item, index)[:1],
)


def _patch_holders(config: KubeObject) -> list[View]:
    """In the order in which they are applied, with the workers' first: the control plane's settings count most."""
    return [config.at("worker"), config.at("controlPlane"), *config.each("nodes"), config]


def _patch_entries(config: KubeObject) -> list[View]:
    return [entry for holder in _patch_holders(config) for entry in holder.each("patches")]


def _read_patch(entry: View, config: KubeObject) -> list[View]:
    """Its documents, if it bears on the networks. `@FILE` is read only from inside the folder of talconfig.yaml."""
    text = entry.get_str(default="")
    if not text.startswith("@"):
        if not any(word in text for word in _SETTINGS):
            return []
        return list(parse_documents(text, source=str(entry.location))) if "---" in text else [entry.embedded()]
    folder = os.path.dirname(config.source)
    path = os.path.normpath(os.path.join(folder, text[1:].strip()))
    if not config.source or not os.path.realpath(path).startswith(os.path.join(os.path.realpath(folder), "")):
        raise KrmError("a patch's file is read only from inside the folder of talconfig.yaml", entry)
    text = decode_text(read_bytes(path, at=entry.location), source=path)
    return list(parse_documents(text, source=path)) if any(word in text for word in _SETTINGS) else []


def _edits(config: KubeObject, setting: str) -> Iterator[tuple[View, str, str]]:
    """What the patches do to a setting, in order: the value, and for one entry of a list, its index and the op."""
    path, kind = _SETTINGS[setting]
    for entry in _patch_entries(config):
        try:
            patches = _read_patch(entry, config)
        except KrmError:
            continue
        for patch in patches:
            if patch.is_map():
                yield patch.at(setting) if kind and patch.get("kind") == kind else patch.at(*path), "", ""
            for operation in patch.each() if patch.is_list() else ():
                above = tuple(operation.get_str("path", default="").split("/")[1:])
                if path[: len(above)] == above:
                    yield operation.at("value", *path[len(above) :]), "", ""
                elif above[:-1] == path:
                    yield operation.at("value"), above[-1], operation.get_str("op", default="")


def _patched(config: KubeObject, setting: str) -> list[View]:
    """The places in which patches state a setting, the last patch first."""
    return [place for place, _, _ in _edits(config, setting) if place.get()][::-1]


def _talhelper_ranges(key: str, setting: str, default: str) -> Reader[Ranges]:
    def read(config: KubeObject, _: Index) -> Ranges:
        edits = [edit for edit in _edits(config, setting) if edit[0].get() or edit[1]]
        # Only the last whole list counts, with the edits after it.
        start = max((number for number, (_, index, _) in enumerate(edits) if not index), default=-1)
        ranges = list(ranges_or(edits[start][0] if start >= 0 else config.at(key), default))
        for value, index, operation in edits[start + 1 :]:
            position = int(index) if index.isdecimal() else len(ranges)
            if operation in ("add", "replace", "remove"):
                ranges[position : position + (operation != "add")] = ranges_at(value)
        return tuple(ranges)

    return read


def _unread_patches(config: KubeObject, _: Index) -> list[Result]:
    found = []
    for entry in _patch_entries(config):
        try:
            _read_patch(entry, config)
        except KrmError as error:
            problem = f"this patch may change the cluster's networks, and was not read: {error.results[0].message}"
            found.append(Result("warning", problem, entry.location))
    for patch in (holder.at(key) for holder in _patch_holders(config) for key in ("inlinePatch", "configPatches")):
        if any(word in str(patch.get()) for word in _SETTINGS):
            problem = "only talhelper before 2.0 applies this, which may change the cluster's networks"
            found.append(Result("warning", f"{problem}; move it to patches", patch.location))
    return found


def _is_talconfig(item: KubeObject) -> bool:
    has_own_key = any(map(item.has, ("talosVersion", "clusterPodNets", "clusterSvcNets")))
    return item.has("clusterName") and (has_own_key or (item.has("endpoint") and item.is_list("nodes")))


TALHELPER = Kind(
    _talhelper_ranges("clusterPodNets", "podSubnets", "10.244.0.0/16"),
    _talhelper_ranges("clusterSvcNets", "serviceSubnets", "10.96.0.0/12"),
    name="clusterName",
    domain=lambda config, _: [*_patched(config, "dnsDomain"), config.at("domain")],
    dns_addresses=lambda config, _: [
        place
        for setting in ("cluster-dns", "extraConfig.clusterDNS", "clusterDNS")
        for place in _patched(config, setting)
    ],
    version=fields("kubernetesVersion"),
    endpoint=lambda config, _: [*_patched(config, "controlPlane"), config.at("endpoint")][:1],
    unread=_unread_patches,
    tool="Talos",
    recognises=_is_talconfig,
)
