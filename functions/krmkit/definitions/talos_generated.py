"""The facts of a Talos cluster whose configs a tool generates, and then patches for each node."""

from collections.abc import Callable, Iterable
from typing import Any

from krm_sdk import KubeObject, View
from krmkit.kube.references import Index
from krmkit.model.gap import GapError

from .ranges import Ranges, ranges_at
from .readers import Kind, Patched, Reader, block_sizes_in, ranges_or
from .talos_patches import DNS, DOMAIN, ENDPOINT, PODS, SERVICES, Edit, Setting, edits_in, places_in

_BLOCKS = Setting("cluster.controllerManager.extraArgs", pattern="(?i)node-?cidr")


# Yields each group of a definition's nodes. It raises GapError if a patch that could change the setting is not read.
Patches = Callable[[KubeObject, Index, Setting], Iterable[Patched]]


def patched_kind(
    patches: Patches,
    *,
    pods: str = "podSubnets",
    services: str = "serviceSubnets",
    domain: str = "dnsDomain",
    endpoint: str = "endpoint",
    **others: Any,
) -> Kind:
    """Return the kind of a tool's file. The four keys are those under which the file itself may state a fact."""

    def kubelets(config: KubeObject, index: Index) -> list[list[View]]:
        by_setting = [
            [places_in(edits_in(nodes.documents, setting)) for nodes in patches(config, index, setting)]
            for setting in DNS
        ]
        return [group for places in zip(*by_setting, strict=True) for group in kubelet_groups(list(places))]

    def block_sizes(config: KubeObject, index: Index) -> dict[int, int]:
        planes = (nodes for nodes in patches(config, index, _BLOCKS) if nodes.is_control_plane)
        return block_sizes_in(document.to_yaml() for nodes in planes for document in nodes.documents)

    return Kind(
        _ranges(patches, pods, PODS, "10.244.0.0/16"),
        _ranges(patches, services, SERVICES, "10.96.0.0/12"),
        domain=_field(patches, domain, DOMAIN),
        endpoint=_field(patches, endpoint, ENDPOINT),
        kubelets=kubelets,
        block_sizes=block_sizes,
        patches=patches,
        tool="Talos",
        **others,
    )


def kubelet_groups(places: list[list[View]]) -> list[list[View]]:
    """Return groups of kubelets from the places of each DNS setting. Patches add to a list, so all must agree."""
    stated = [found for found in places if found]
    return [[place, *(found[0] for found in stated[1:])] for place in stated[0]] if stated else [[]]


def _edits_by_group(groups: Iterable[Patched], setting: Setting) -> list[list[Edit]]:
    """Return the control plane's edits of a cluster-wide setting, and those of workers that have any."""
    found = [(nodes, list(edits_in(nodes.documents, setting))) for nodes in groups]
    return [edits for nodes, edits in found if edits or nodes.is_control_plane]


def _require_agreement(values: list[object], setting: Setting, config: KubeObject) -> None:
    if any(value != values[0] for value in values):
        problem = f"the patches give the nodes different values of {setting.path}"
        raise GapError(problem, config, advice="set it once, for all nodes")


def _ranges(patches: Patches, key: str, setting: Setting, default: str) -> Reader[Ranges]:
    def patched(config: KubeObject, edits: list[Edit]) -> Ranges:
        # Only the last whole list counts, with the edits after it.
        start = max((number for number, edit in enumerate(edits) if not edit.position), default=-1)
        ranges = list(ranges_or(edits[start].value if start >= 0 else config.at(key), default))
        for value, index, operation in edits[start + 1 :]:
            position = int(index) if index.isdecimal() else len(ranges)
            ranges[position : position + (operation != "add")] = ranges_at(value)
        return tuple(ranges)

    def read(config: KubeObject, index: Index) -> Ranges:
        found = [patched(config, edits) for edits in _edits_by_group(patches(config, index, setting), setting)]
        _require_agreement([[cidr.network for cidr in ranges] for ranges in found], setting, config)
        return found[0]

    return read


def _field(patches: Patches, key: str, setting: Setting) -> Reader[list[View]]:
    def read(config: KubeObject, index: Index) -> list[View]:
        groups = _edits_by_group(patches(config, index, setting), setting)
        found = [edits[-1].value if edits else config.at(key) for edits in groups]
        _require_agreement([place.get() for place in found], setting, config)
        return found[:1]

    return read
