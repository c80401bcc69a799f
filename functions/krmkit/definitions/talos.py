"""Talos: a machine's config, which may have several documents, and talhelper's talconfig.yaml with its patches."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from krm_sdk import KubeObject, View
from krmkit.kube.references import Index
from krmkit.model.gap import GapError

from .parts import unread
from .ranges import Ranges, ranges_at
from .readers import Kind, Patched, Reader, fields, found_at, same_file
from .talos_generated import kubelet_groups, patched_kind
from .talos_patches import (
    DNS,
    DOMAIN,
    ENDPOINT,
    NAME,
    PODS,
    SERVICES,
    Setting,
    edits_in,
    files_beside,
    listed_patch,
    places_in,
)

# Top-level keys that only a talconfig.yaml has, and the others that it may have.
OWN_KEYS = ("clusterPodNets", "clusterSvcNets")
_OTHER_KEYS = {
    "clusterName", "talosVersion", "kubernetesVersion", "endpoint", "domain", "allowSchedulingOnMasters",
    "allowSchedulingOnControlPlanes", "additionalMachineCertSans", "additionalApiServerCertSans", "cniConfig",
    "patches", "nodes", "imageFactory", "controlPlane", "worker", "inlineManifests", "metadata", "sops",
}  # fmt: skip
_INTERFACE_ADDRESSES = ("addresses", "vip.ip", "vlans.*.addresses")


def _is_machine(item: KubeObject) -> bool:
    return item.is_map("cluster") and (item.has("cluster", "network") or item.has("cluster", "controlPlane"))


def _stated(documents: list[View], setting: Setting) -> list[View]:
    return places_in(edits_in(documents, setting))


def _own_documents(item: KubeObject, index: Index) -> list[View]:
    """Return the documents of the definition's file, but not those that define another cluster."""
    kinds = ("", "KubeClusterConfig", "KubeletConfig")
    others = [other for kind in kinds for other in same_file(item, index, kind) if other is not item]
    return [*(other for other in others if item.kind or not _is_machine(other)), item]


def related_files(own: list[View], item: KubeObject, setting: Setting) -> Iterator[list[View]]:
    """Yield the files nearby that may be patches of this config, or the configs of the cluster's other machines."""

    def value(documents: list[View], wanted: Setting) -> object:
        return next((place.get() for place in _stated(documents, wanted)), None)

    for documents in files_beside(item, setting):
        name = value(documents, NAME)
        # Two files with no name, each with its own pod range, are two clusters' files.
        is_rival = not value(own, NAME) and value(own, PODS) and value(documents, PODS) not in (None, value(own, PODS))
        if not (name != value(own, NAME) if name and value(own, NAME) else is_rival):
            yield documents


def _machine_field(setting: Setting) -> Reader[list[View]]:
    """Return a reader of a machine config's setting, which is unknown if a patch nearby has another value."""

    def read(item: KubeObject, index: Index) -> list[View]:
        own = _own_documents(item, index)
        places = _stated(own, setting)[:1]
        # A range or an endpoint that the config leaves out is never assumed, but its domain is.
        for documents in related_files(own, item, setting) if places or setting is DOMAIN else ():
            for edit in edits_in(documents, setting):
                if edit.value.get() != (places[0].get() if places else None):
                    problem = f"this differs from {item.source}, and it is not known which of them is applied"
                    raise GapError(problem, edit.value, advice="write the same in both")
        return places

    return read


def _machine_ranges(setting: Setting) -> Reader[Ranges]:
    return lambda item, index: next(map(ranges_at, _machine_field(setting)(item, index)), ())


def _machine_kubelets(item: KubeObject, index: Index) -> list[list[View]]:
    own = _own_documents(item, index)
    # The last two settings have one word.
    files = [own, *(documents for setting in DNS[:2] for documents in related_files(own, item, setting))]
    groups = [kubelet_groups([_stated(documents, setting) for setting in DNS]) for documents in files]
    return groups[0] + [group for found in groups[1:] for group in found if group]


def _machine_addresses(item: KubeObject, index: Index) -> list[View]:
    paths = [f"machine.network.interfaces.*.{path}" for path in _INTERFACE_ADDRESSES]
    places = [place for document in _own_documents(item, index) for place in found_at(document, *paths)]
    return places + [
        one for link in same_file(item, index, "LinkConfig") for one in found_at(link, "addresses.*.address")
    ]


NETWORK_CONFIG = Kind(
    _machine_ranges(PODS),
    _machine_ranges(SERVICES),
    domain=_machine_field(DOMAIN),
    kubelets=_machine_kubelets,
    endpoint=_machine_field(ENDPOINT),
    addresses=_machine_addresses,
)
MACHINE = msgspec.structs.replace(NETWORK_CONFIG, name=NAME.path, tool="Talos", recognises=_is_machine)


class _Nodes(NamedTuple):
    """Nodes of a talconfig.yaml that get the same patches. `holders` list those, in the order of applying."""

    is_control_plane: bool
    holders: tuple[View, ...]


def node_groups(config: KubeObject) -> list[_Nodes]:
    """Return the groups of nodes, the control plane's first. A file that lists no control plane is given one."""
    roles = {True: config.at("controlPlane"), False: config.at("worker")}
    groups: dict[object, _Nodes] = {}
    for node in config.each("nodes"):
        role = node.get("controlPlane") or False
        for is_control_plane in [role] if isinstance(role, bool) else roles:
            overrides = node.get("overridePatches") is True
            holders = (node, config) if overrides else (roles[is_control_plane], node, config)
            own = [node.get(key) for key in ("patches", "inlinePatch", "configPatches")]
            groups.setdefault((is_control_plane, overrides, str(own)), _Nodes(is_control_plane, holders))
    found = sorted(groups.values(), key=lambda nodes: not nodes.is_control_plane)
    if not found and config.get("worker"):
        found.append(_Nodes(False, (roles[False], config)))
    return found if found and found[0].is_control_plane else [_Nodes(True, (roles[True], config)), *found]


def listed_patches(holders: Sequence[View], config: KubeObject, setting: Setting) -> list[View]:
    """Return the documents of the patches that these parts of a talconfig.yaml list, in order."""
    for patch in (holder.at(key) for holder in holders for key in ("inlinePatch", "configPatches")):
        if re.search(setting.word, str(patch.get())):
            raise unread(patch, "only talhelper before 2.0 applies it", "move it to patches")
    entries = (entry for holder in holders for entry in holder.each("patches"))
    return [document for entry in entries for document in listed_patch(entry, config, setting)]


def _talhelper_patches(config: KubeObject, _: Index, setting: Setting) -> Iterator[Patched]:
    for nodes in node_groups(config):
        yield Patched(nodes.is_control_plane, listed_patches(nodes.holders, config, setting))


def _talhelper_node_count(config: KubeObject, _: Index) -> int:
    """Count the nodes. One entry may list several addresses, each for a node."""
    return sum(str(node.get("ipAddress")).count(",") + 1 for node in config.each("nodes"))


def _is_talconfig(item: KubeObject) -> bool:
    """Return whether the file is talhelper's. Other tools' files, such as topf.yaml, have some of its keys."""
    if not item.has("clusterName"):
        return False
    if any(map(item.has, OWN_KEYS)):
        return True
    if not (item.has("talosVersion") or (item.has("endpoint") and item.is_list("nodes"))):
        return False
    has_own_nodes = not item.is_list("nodes") or all(
        node.is_map() and node.has("hostname") for node in item.each("nodes")
    )
    return "talconfig" in os.path.basename(item.source) or (has_own_nodes and _OTHER_KEYS.issuperset(item.keys()))


TALHELPER = patched_kind(
    _talhelper_patches,
    pods="clusterPodNets",
    services="clusterSvcNets",
    domain="domain",
    endpoint="endpoint",
    name="clusterName",
    version=fields("kubernetesVersion"),
    addresses=lambda config, _: found_at(
        config, "nodes.*.ipAddress", *(f"nodes.*.networkInterfaces.*.{path}" for path in _INTERFACE_ADDRESSES)
    ),
    node_count=_talhelper_node_count,
    recognises=_is_talconfig,
)
