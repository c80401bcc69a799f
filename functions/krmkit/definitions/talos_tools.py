"""topf and Omni, which make Talos configs from patches, as talhelper does."""

import os
import re
from collections.abc import Iterator

from krm_sdk import KubeObject, View
from krmkit.kube.references import Index
from krmkit.root import Root

from .parts import documents_in, read_part, unread
from .readers import Patched, fields, found_at, same_file
from .talos_generated import patched_kind
from .talos_patches import Setting, listed_file

_OMNI_SETS = ("ControlPlane", "Workers")


def topf_folder(config: KubeObject) -> str:
    """Return the folder that holds a topf.yaml's patches."""
    return os.path.normpath(os.path.join(os.path.dirname(config.source), str(config.get("patchesDir", default=""))))


def _topf_files(folder: str, config: KubeObject) -> Iterator[str]:
    """Yield a folder's patches in topf's order, which goes into each subfolder where its name sorts."""
    root = Root(os.path.dirname(config.source) or os.curdir)
    for name in sorted(os.listdir(root.absolute(folder))) if root.contains(folder) and root.is_folder(folder) else ():
        path = os.path.join(folder, name)
        if not root.is_folder(path):
            yield from [path] if re.search(r"\.ya?ml", name) else []
        elif os.path.islink(root.absolute(path)):
            raise unread(config, f"{path} is a link to a folder", "copy its files")
        else:
            yield from _topf_files(path, config)


def _topf_patches(config: KubeObject, _: Index, setting: Setting) -> Iterator[Patched]:
    """Yield each node's patches: those in `all`, then its role's, then its own."""
    root, top = Root(os.path.dirname(config.source) or os.curdir), topf_folder(config)
    if not (config.source and root.contains(top) and root.is_folder(top)):
        raise unread(config.at("patchesDir"), "the folder of topf's patches is out of reach")
    data = {key[0].upper() + key[1:]: config.get(key) for key in ("clusterName", "clusterEndpoint", "data")}
    nodes = [(node.get_text("role") or "", f"node/{node.get_text('host')}") for node in config.each("nodes")]
    if config.get("nodesProvider") or all(role != "control-plane" for role, _ in nodes):
        # The nodes that the file does not list may have either role, and any of the folders.
        own = {os.path.join(*os.path.relpath(path, top).split("/")[:2]) for path in _topf_files(f"{top}/node", config)}
        nodes += [(role, folder) for role in ("control-plane", "worker") for folder in ("node/-", *sorted(own))]
    by_folder: dict[str, list[View]] = {}
    for role, own_folder in nodes:
        for folder in {"all", role, own_folder} - by_folder.keys():
            texts = (
                (path, read_part(path, config, config.location)) for path in _topf_files(f"{top}/{folder}", config)
            )
            by_folder[folder] = [
                one for path, text in texts for one in documents_in(text, path, setting.word, config.location, data)
            ]
        yield Patched(role == "control-plane", by_folder["all"] + by_folder[role] + by_folder[own_folder])


TOPF = patched_kind(
    _topf_patches,
    endpoint="clusterEndpoint",
    name="clusterName",
    version=fields("kubernetesVersion"),
    addresses=lambda config, _: [node.at("ip" if node.get("ip") else "host") for node in config.each("nodes")],
    node_count=lambda config, _: len(config.each("nodes")),
    recognises=lambda item: item.has("clusterName") and item.has("clusterEndpoint") and _has_topf_nodes(item),
)


def _has_topf_nodes(item: KubeObject) -> bool:
    return item.has("nodesProvider") or bool(item.find("nodes.*.role")) or os.path.basename(item.source) == "topf.yaml"


def _omni_documents(holder: KubeObject, setting: Setting) -> list[View]:
    """Return the documents of one holder's patches, which Omni sorts by their IDs."""
    first = 200 if holder.kind == "Cluster" else 400
    entries = [
        (entry.get_text("idOverride") or f"{first + n}-", entry) for n, entry in enumerate(holder.each("patches"))
    ]
    documents: list[View] = []
    for _, entry in sorted(entries, key=lambda pair: pair[0]):
        if entry.get("file"):
            documents += listed_file(entry.at("file"), holder, setting)
        elif isinstance(text := entry.get("inline"), str):
            documents += documents_in(text, str(entry.location), setting.word, entry.location)
        else:
            documents += entry.each("inline") if entry.is_list("inline") else [entry.at("inline")]
    return documents


def _omni_patches(cluster: KubeObject, index: Index, setting: Setting) -> Iterator[Patched]:
    """Yield each machine's patches: the cluster's, then its machine set's, then its own."""
    if not same_file(cluster, index, "ControlPlane") or len(same_file(cluster, index, "Cluster")) > 1:
        raise unread(cluster, "the file does not hold one whole template", "keep each template in a file of its own")
    shared = _omni_documents(cluster, setting)
    machines = {machine.get_text("name"): machine for machine in same_file(cluster, index, "Machine")}
    for machine_set in (one for kind in _OMNI_SETS for one in same_file(cluster, index, kind)):
        documents = shared + _omni_documents(machine_set, setting)
        for machine in {machines.get(name.get_text()) for name in machine_set.each("machines")} or {None}:
            own = _omni_documents(machine, setting) if machine else []
            yield Patched(machine_set.kind == "ControlPlane", documents + own)


def _omni_node_count(cluster: KubeObject, index: Index) -> int:
    sets = [one for kind in _OMNI_SETS for one in same_file(cluster, index, kind)]
    sizes = (place.get() for one in sets for place in found_at(one, "machineClass.size"))
    return sum(len(one.each("machines")) for one in sets) + sum(size for size in sizes if isinstance(size, int))


OMNI = patched_kind(
    _omni_patches,
    name="name",
    version=fields("kubernetes.version"),
    node_count=_omni_node_count,
    recognises=lambda item: item.has("name") and item.is_map("talos"),
)
