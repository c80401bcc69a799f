"""What a Talos config or patch does to a setting."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from krm_sdk import KrmError, KubeObject, Location, View
from krmkit.root import Root

from .parts import documents_in, is_yaml_or_template, read_part, unread
from .readers import field


class Setting(NamedTuple):
    """A Talos setting: its path in the main document, and its document kind and path from Talos 1.14."""

    path: str
    kind: str = ""
    new_path: str = ""
    pattern: str = ""

    @property
    def word(self) -> str:
        """A pattern that every text that sets it matches."""
        return self.pattern or self.path.rpartition(".")[2]


PODS = Setting("cluster.network.podSubnets", "KubeNetworkConfig", "podSubnets")
SERVICES = Setting("cluster.network.serviceSubnets", "KubeNetworkConfig", "serviceSubnets")
DOMAIN = Setting("cluster.network.dnsDomain", "KubeNetworkConfig", "dnsDomain")
ENDPOINT = Setting(
    "cluster.controlPlane.endpoint", "KubeClusterConfig", "endpoint", r"controlPlane\b[\s\S]*endpoint|KubeClusterConfig"
)
NAME = Setting("cluster.clusterName", "KubeClusterConfig", "clusterName")
# Each overrules those after it.
DNS = (
    Setting("machine.kubelet.extraArgs.cluster-dns", "KubeletConfig", "extraArgs.cluster-dns"),
    Setting("machine.kubelet.extraConfig.clusterDNS", "KubeletConfig", "config.clusterDNS"),
    Setting("machine.kubelet.clusterDNS", "KubeletConfig", "clusterDNS"),
)
_PATCH_FOLDER = r"(?i).*patch.*|all|common|global|control-?planes?|controllers?|workers?|nodes?"


class Edit(NamedTuple):
    """A new value, absent if the setting is cleared. A JSON patch gives its op, and the index or key of one entry."""

    value: View
    position: str = ""
    operation: str = ""

    @property
    def replaces_all(self) -> bool:
        """Whether it drops a list's or map's earlier entries, which a strategic merge patch keeps."""
        return not self.position and bool(self.operation or not self.value.get())


def is_deleted(patch: View) -> bool:
    return patch.is_map() and patch.get("$patch") == "delete"


def edits_in(documents: Iterable[View], setting: Setting) -> Iterator[Edit]:
    """Yield what configs, strategic merge patches and JSON patches do to a setting, in order."""
    for document in documents:
        if document.is_list():
            for operation in document.each():
                yield from _json_edits(operation, setting)
        elif document.is_map() and document.get("kind") in (None, setting.kind):
            path = setting.new_path if document.get("kind") else setting.path
            keys = path.split(".")
            place = field(document, path)
            holders = (document.at(*keys[:depth]) for depth in range(len(keys) + 1))
            if any(map(is_deleted, holders)):
                yield Edit(place.at("deleted") if place.is_map() else place)
            elif place.get():
                yield Edit(place)


def _json_edits(operation: View, setting: Setting) -> Iterator[Edit]:
    keys, name = setting.path.split("."), operation.get_str("op", default="")
    above, source = (operation.get_str(key, default="").split("/")[1:] for key in ("path", "from"))
    changed = [above, source] if name == "move" else [above]
    if name == "test" or not any(keys[: len(path)] == path[: len(keys)] for path in changed):
        return
    if name in ("copy", "move"):
        raise unread(operation, f"a {name} is not followed")
    if len(above) > len(keys) + 1:
        raise unread(operation, "an edit inside an entry is not followed")
    if above[:-1] == keys:
        yield Edit(operation.at("value"), above[-1], name)
    else:
        yield Edit(field(operation, ".".join(["value", *keys[len(above) :]])), "", name)


def places_in(edits: Iterable[Edit]) -> list[View]:
    """Return the places that state a setting since it was last cleared, the last first."""
    places: list[View] = []
    for edit in edits:
        places = [edit.value, *places] if edit.value.get() else []
    return places


def listed_patch(entry: View, config: KubeObject, setting: Setting) -> list[View]:
    """Return the documents of an entry of talhelper's `patches`, which is a text or `@FILE`."""
    text = entry.get_str(default="")
    if not text.startswith("@"):
        documents = documents_in(text, str(entry.location), setting.word, entry.location)
        return [entry.embedded()] if len(documents) == 1 and "---" not in text else documents
    return listed_file(entry, config, setting)


def listed_file(entry: View, config: KubeObject, setting: Setting) -> list[View]:
    """Return the documents of a file that a definition names, with or without `@`."""
    if not config.source:
        raise unread(entry, "the folder of the definition is not known")
    name = entry.get_str(default="").removeprefix("@").strip()
    path = os.path.normpath(os.path.join(os.path.dirname(config.source), name))
    return documents_in(read_part(path, config, entry.location), path, setting.word, entry.location)


def files_beside(config: KubeObject, setting: Setting) -> Iterator[list[View]]:
    """Yield the documents of each other file that names the setting, in a config's folder and in folders of patches."""
    root = Root(os.path.dirname(config.source) or os.curdir)
    if not root.is_file(config.source):
        return
    top = os.path.dirname(source := root.absolute(config.source))
    while top != root.path and re.fullmatch(_PATCH_FOLDER, os.path.basename(top)):
        top = os.path.dirname(top)
    for path in (*_files_under(top, root), *_files_under(os.path.join(os.path.dirname(top), "patches"), root)):
        try:
            text = root.read(path).decode(errors="replace")
        except KrmError:
            # It is no part of the repository.
            continue
        is_talos = re.search(rf"(?m)^\W*(machine|cluster)\W*:|/(machine|cluster)/|{setting.kind}\b", text)
        if is_talos and re.search(setting.word, text) and not os.path.samefile(path, source):
            shown = path if os.path.isabs(config.source) else os.path.relpath(path, root.base)
            yield documents_in(text, shown, setting.word, Location(file=shown))


def _files_under(folder: str, root: Root) -> Iterator[str]:
    try:
        root.resolve(folder)
    except KrmError:
        return
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if parent != folder or re.fullmatch(_PATCH_FOLDER, name))
        yield from (os.path.join(parent, name) for name in sorted(files) if is_yaml_or_template(name))
