"""Reads the API server's login settings from a Talos machine config, or from the patches of a tool that makes one."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from krm_sdk import Document, KrmError, KubeObject, View
from krmkit.definitions.addresses import TEMPLATED
from krmkit.definitions.kinds import kind_of
from krmkit.definitions.parts import read_part, unread
from krmkit.definitions.talos import MACHINE, TALHELPER, listed_patches, related_files
from krmkit.definitions.talos_generated import Patches
from krmkit.definitions.talos_patches import Setting, edits_in, is_deleted, listed_file, listed_patch
from krmkit.kube.mounts import clean_path
from krmkit.kube.references import Index

from .api_servers import CONFIG_FLAG
from .server_files import UNFILLED, ServerFile, Unread

AUTHENTICATION_KIND = "KubeAuthenticationConfig"
_FLAGS = Setting("cluster.apiServer.extraArgs")
_VOLUMES = Setting("cluster.apiServer.extraVolumes")
_FILES = Setting("machine.files")
# A patch that has none of these words leaves logins as they are.
_LOGINS = Setting("cluster.apiServer", AUTHENTICATION_KIND, pattern="oidc|[aA]uthentication|apiServer")


def talos_servers(items: list[KubeObject]) -> Iterator[ServerFile]:
    by_file: dict[str, list[KubeObject]] = defaultdict(list)
    for item in items:
        if (kind := kind_of(item)) is TALHELPER:
            nodes: list[View] = [node for node in item.each("nodes") if node.get("controlPlane")]
            yield from (_talhelper_node(item, node) for node in nodes or [Document()])
        elif kind and kind.patches:
            yield from _patched_servers(item, kind.patches, Index(items))
        elif kind is MACHINE and _hides_logins(item):
            yield ServerFile(item, {}, None, [Unread(item.location, "has login settings under a template's condition")])
        elif item.kind == AUTHENTICATION_KIND or (not item.kind and item.is_map("cluster", "apiServer")):
            by_file[item.source].append(item)
    listed = set(map(os.path.abspath, by_file))
    yield from (_machine(documents[0], [*documents], listed) for documents in by_file.values())


def _talhelper_node(config: KubeObject, node: View) -> ServerFile:
    """Apply the control planes' patches, the node's own, and last the global ones, as talhelper does."""
    group = config.at("controlPlane")
    holders = (node, config) if node.get("overridePatches") else (group, node, config)
    try:
        documents = listed_patches(holders, config, _LOGINS)
        for holder in (node,) if node.get("overrideExtraManifests") else (group, node):
            documents += [one for entry in holder.each("extraManifests") for one in listed_file(entry, config, _LOGINS)]
        return _server(config, documents, node.each("machineFiles") or group.each("machineFiles"))
    except KrmError as error:
        return ServerFile(config, {}, None, [Unread.of(error)])


def _patched_servers(config: KubeObject, patches: Patches, index: Index) -> list[ServerFile]:
    try:
        return [_server(config, one.documents) for one in patches(config, index, _LOGINS) if one.is_control_plane]
    except KrmError as error:
        return [ServerFile(config, {}, None, [Unread.of(error)])]


def _hides_logins(config: KubeObject) -> bool:
    """Return whether a template names a login setting on a line of which nothing certain is left."""
    if not config.may_contain(TEMPLATED):
        return False
    with suppress(KrmError):
        names = re.findall(
            r"(?m)^[ \t]*(oidc-[\w-]+|authentication-config):", read_part(config.source, config, config.location)
        )
        return not all(map(config.may_contain, names))
    return True


def talos_control_plane(item: KubeObject) -> ServerFile:
    """Read the patches of Cluster API's TalosControlPlane."""
    config = item.at("spec", "controlPlaneConfig", "controlplane")
    texts = [*filter(View.get, [config.at("data")]), *config.each("strategicPatches")]
    documents = [one for text in texts for one in listed_patch(text, item, _LOGINS)]
    return _server(item, [config.at("configPatches"), *documents])


def _machine(item: KubeObject, own: list[View], listed: set[str]) -> ServerFile:
    """Read a machine config. Any patch nearby may be applied to it, so one that changes logins makes them unknown."""

    def logins(server: ServerFile) -> object:
        return server.flags, server.authentication and server.authentication.get()

    try:
        server = _server(item, own)
        for patch in filter(None, related_files(own, item, _LOGINS._replace(pattern="oidc|[aA]uthentication"))):
            at = patch[0].location
            if os.path.abspath(at.file) not in listed and logins(_server(item, own + patch)) != logins(server):
                server.unread.append(Unread(at, f"has other login settings than {item.source}, and may be its patch"))
        return server
    except KrmError as error:
        return ServerFile(item, {}, None, [Unread.of(error)])


def _server(item: KubeObject, documents: list[View], files: Sequence[View] = ()) -> ServerFile:
    flags, authentication = _flags(documents), None
    for document in (one for one in documents if one.is_map()):
        if document.get("kind") == AUTHENTICATION_KIND and (is_deleted(document) or document.get("configuration")):
            authentication = None if is_deleted(document) else document.at("configuration")
        elif UNFILLED.search(str(document.get("kind"))) and document.has("configuration"):
            raise unread(document, "it is encrypted or a template")
    if authentication is None and (path := flags.get(CONFIG_FLAG)):
        with suppress(KrmError):
            authentication = _mounted_config(clean_path(path), item, documents, files)
    return ServerFile(item, flags, authentication, [])


def _flags(documents: list[View]) -> dict[str, str]:
    """Return the login flags that these configs and patches leave."""
    flags: dict[str, str] = {}
    for edit in edits_in(documents, _FLAGS):
        if edit.replaces_all:
            flags.clear()
        given = {edit.position: edit.value} if edit.position else {key: edit.value.at(key) for key in edit.value.keys()}
        for key, value in given.items():
            name = key.replace("_", "-")
            if value.get() in (None, []) or is_deleted(value):
                flags.pop(name, None)
            elif name.startswith("oidc-") or name == CONFIG_FLAG:
                flags[name] = (value.each()[-1] if value.is_list() else value).get_text() or ""
    return flags


def _entries(documents: list[View], setting: Setting, start: Sequence[View] = ()) -> list[View]:
    """Return the entries of a list, to which each patch adds."""
    entries = list(start)
    for edit in edits_in(documents, setting):
        added = [edit.value] if edit.position else edit.value.each()
        if (edit.position and edit.operation != "add") or any(map(is_deleted, added)):
            raise unread(edit.value, "an edit of an entry is not followed")
        entries = added if edit.replaces_all else entries + added
    return entries


def _mounted_config(path: str, item: KubeObject, documents: list[View], files: Sequence[View]) -> View | None:
    """Return the file that --authentication-config names, if the machine config writes and mounts it."""
    mounts = {clean_path(str(one.get("mountPath"))): one.get("hostPath") for one in _entries(documents, _VOLUMES)}
    mount = max((mount for mount in mounts if f"{path}/".startswith(f"{mount}/")), key=len, default=None)
    on_host = mount and clean_path(f"{mounts[mount]}{path.removeprefix(mount)}")
    found = [file for file in _entries(documents, _FILES, files) if clean_path(str(file.get("path"))) == on_host]
    if len(found) != 1 or found[0].get("op") == "append":
        return None
    return next((one for one in listed_patch(found[0].at("content"), item, _LOGINS) if one.is_map()), None)
