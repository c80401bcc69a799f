"""Reads the API server's login settings from a Talos machine config, or from talconfig.yaml and its patches."""

import re
from collections import defaultdict
from collections.abc import Iterator

from krm_sdk import Document, KrmError, KubeObject, View, parse_documents
from krmkit.definitions.kinds import kind_of
from krmkit.definitions.talos import TALHELPER
from krmkit.kube.mounts import clean_path

from .api_servers import CONFIG_FLAG
from .server_files import UNFILLED, ServerFile, Unread, read_beside

AUTHENTICATION_KIND = "KubeAuthenticationConfig"
_FLAGS = ("cluster", "apiServer", "extraArgs")
_VOLUMES = ("cluster", "apiServer", "extraVolumes")
_FILES = ("machine", "files")
# A patch that has none of these words leaves logins as they are.
_WORDS = re.compile(r"oidc|[aA]uthentication|apiServer")


def talos_servers(items: list[KubeObject]) -> Iterator[ServerFile]:
    by_file: dict[str, list[KubeObject]] = defaultdict(list)
    for item in items:
        if kind_of(item) is TALHELPER:
            nodes: list[View] = [node for node in item.each("nodes") if node.get("controlPlane")]
            yield from (_talhelper_node(item, node) for node in nodes or [Document()])
        elif item.kind == AUTHENTICATION_KIND or (not item.kind and item.is_map("cluster", "apiServer")):
            by_file[item.source].append(item)
    for documents in by_file.values():
        machine = _Machine(documents[0])
        for document in documents:
            machine.merge(document)
        yield machine.server()


def _talhelper_node(config: KubeObject, node: View) -> ServerFile:
    """Apply the control planes' patches, the node's own, and last the global ones, as talhelper does."""
    machine, group = _Machine(config), config.at("controlPlane")

    def inherited(key: str, override: str) -> list[View]:
        return [*([] if node.get(override) else group.each(key)), *node.each(key)]

    machine.lists[_FILES] = node.each("machineFiles") or group.each("machineFiles")
    for entry in (*inherited("patches", "overridePatches"), *config.each("patches")):
        machine.patch(entry, entry.get_str(default=""))
    for entry in inherited("extraManifests", "overrideExtraManifests"):
        machine.patch(entry, "@" + entry.get_str(default="").removeprefix("@"))
    for old in (holder.at(key) for holder in (group, node) for key in ("inlinePatch", "configPatches")):
        if _WORDS.search(str(old.get())):
            machine.unread.append(Unread(old.location, "is applied only by talhelper before 2.0"))
    return machine.server()


class _Machine:
    """The parts of a machine config that bear on logins, as one patch after another leaves them."""

    def __init__(self, item: KubeObject) -> None:
        self._item = item
        self._flags: dict[str, str] = {}
        self._authentication: View | None = None
        self.lists: dict[tuple[str, ...], list[View]] = {_VOLUMES: [], _FILES: []}
        # Whether a patch has edited an entry of those lists, which is not followed.
        self._has_edited_entries = False
        self.unread: list[Unread] = []

    def patch(self, entry: View, text: str) -> None:
        """Apply one of talhelper's patches: YAML as text, or `@FILE`."""
        source, is_read = str(entry.location), False
        try:
            if text.startswith("@"):
                source, text = read_beside(self._item, text[1:].strip(), entry.location)
            is_read = True
            if re.search(r"(?m)^\s*\{\{", text):
                raise KrmError("a template decides which lines it has", entry)
            for document in parse_documents(text, source=source):
                if document.is_list():
                    for operation in document.each():
                        self._operate(operation)
                elif document.is_map():
                    self.merge(document)
                elif document.get():
                    self.unread.append(Unread(entry.location, "is encrypted or a template"))
        except KrmError:
            if not is_read:
                self.unread.append(Unread(entry.location, "names no readable file of the repository"))
            elif _WORDS.search(text):
                self.unread.append(Unread(entry.location, "is a template, or no patch that can be followed"))

    def merge(self, document: View) -> None:
        """Apply a strategic merge patch, or one document of a machine config."""
        if document.get("kind") == AUTHENTICATION_KIND:
            if _deletes(document):
                self._authentication = None
            elif document.get("configuration"):
                self._authentication = document.at("configuration")
        elif UNFILLED.search(str(document.get("kind"))):
            if document.has("configuration"):
                self.unread.append(Unread(document.location, "is encrypted or a template"))
        elif not document.has("kind"):
            for path in (_FLAGS, *self.lists):
                if any(_deletes(document.at(*path[:depth])) for depth in range(1, len(path) + 1)):
                    self._clear(path)
                else:
                    self._add(path, document.at(*path))

    def _operate(self, operation: View) -> None:
        """Apply one operation of a JSON patch."""
        verb, value = operation.get_str("op"), operation.at("value")
        targets = [tuple(text.split("/")[1:]) for key in ("path", "from") if (text := operation.get_str(key))]
        for path in (_FLAGS, *self.lists):
            if verb == "test" or not any(path[: len(target)] == target[: len(path)] for target in targets):
                continue
            target, is_plain = targets[0], verb in ("add", "replace", "remove")
            if is_plain and len(target) <= len(path):
                self._clear(path)
                self._add(path, value.at(*path[len(target) :]))
            elif path != _FLAGS:
                if verb == "add" and target == (*path, "-"):
                    self.lists[path].append(value)
                else:
                    self._has_edited_entries = True
            elif is_plain and target[:-1] == path:
                self._set_flag(target[-1], value)
            else:
                self.unread.append(Unread(operation.location, "edits the API server's flags in a way that is not read"))

    def _clear(self, path: tuple[str, ...]) -> None:
        (self._flags if path == _FLAGS else self.lists[path]).clear()

    def _add(self, path: tuple[str, ...], value: View) -> None:
        if path == _FLAGS:
            for name in value.keys():
                self._set_flag(name, value.at(name))
        else:
            self.lists[path] += value.each()

    def _set_flag(self, name: str, value: View) -> None:
        name = name.replace("_", "-")
        if value.get() in (None, []) or _deletes(value):
            self._flags.pop(name, None)
        elif name.startswith("oidc-") or name == CONFIG_FLAG:
            self._flags[name] = (value.each()[-1] if value.is_list() else value).get_text() or ""

    def server(self) -> ServerFile:
        return ServerFile(self._item, self._flags, self._authentication or self._mounted_config(), self.unread)

    def _mounted_config(self) -> View | None:
        """Return the file that --authentication-config names, if the machine config writes and mounts it."""
        path = self._flags.get(CONFIG_FLAG)
        if not path or self._has_edited_entries or any(map(_deletes, (*self.lists[_VOLUMES], *self.lists[_FILES]))):
            return None
        path = clean_path(path)
        mounts = {clean_path(str(volume.get("mountPath"))): volume.get("hostPath") for volume in self.lists[_VOLUMES]}
        mount = max((mount for mount in mounts if f"{path}/".startswith(f"{mount}/")), key=len, default=None)
        on_host = mount and clean_path(f"{mounts[mount]}{path.removeprefix(mount)}")
        files = [file for file in self.lists[_FILES] if clean_path(str(file.get("path"))) == on_host]
        if len(files) != 1 or files[0].get("op") == "append":
            return None
        content = files[0].at("content")
        try:
            source, text = str(content.location), content.get_str(default="")
            if text.startswith("@"):
                source, text = read_beside(self._item, text[1:].strip(), content.location)
            return next((config for config in parse_documents(text, source=source) if config.is_map()), None)
        except KrmError:
            return None


def _deletes(patch: View) -> bool:
    return patch.is_map() and patch.get("$patch") == "delete"
