"""Reads `kube-apiserver-arg` from the config.yaml of a k3s or RKE2 server, and from its drop-ins."""

import os
from collections.abc import Iterator
from contextlib import suppress

from krm_sdk import KrmError, KubeObject, Location, View, parse_documents
from krmkit.definitions.k3s import SERVER_CONFIG
from krmkit.definitions.kinds import kind_of

from .server_files import UNFILLED, ServerFile, Unread, read_beside

_KEY = "kube-apiserver-arg"


def k3s_servers(items: list[KubeObject]) -> Iterator[ServerFile]:
    configs = [item for item in items if kind_of(item) is SERVER_CONFIG]
    drop_in_folders = {os.path.abspath(f"{config.source}.d") for config in configs}
    for config in configs:
        if os.path.dirname(os.path.abspath(config.source)) not in drop_in_folders:
            yield _server(config)


def _server(config: KubeObject) -> ServerFile:
    unread: list[Unread] = []
    arguments: list[View] = []
    for document in (config, *_drop_ins(config, unread)):
        for key in document.keys() if document.is_map() else ():
            if key.removesuffix("+") == _KEY:
                given = document.each(key) if document.is_list(key) else [document.at(key)]
                arguments = [*arguments, *given] if key.endswith("+") else given
    flags: dict[str, str] = {}
    for argument in arguments:
        if argument.is_map():
            if "oidc" in str(argument.keys()):
                unread.append(Unread(argument.location, "is a map, since it has a colon and no quotes"))
            continue
        flag, _, value = (argument.get_text() or "").removeprefix("--").partition("=")
        name = flag.rstrip("+-").replace("_", "-")
        if UNFILLED.search(flag):
            unread.append(Unread(argument.location, "is encrypted or a template"))
        # `NAME-=VALUE` goes before the earlier uses of the flag, and the API server takes the last.
        elif not (flag.endswith("-") and name in flags):
            flags[name] = value
    return ServerFile(config, flags, None, unread)


def _drop_ins(config: KubeObject, unread: list[Unread]) -> Iterator[View]:
    """Yield the first document of each file in config.yaml.d, in the order in which the server reads them."""
    folder, names = f"{config.source}.d", []
    with suppress(FileNotFoundError, NotADirectoryError):
        names = sorted(os.listdir(folder)) if config.source else []
    for name in names:
        at = Location(file=os.path.join(folder, name))
        if name.lower().endswith((".yaml", ".yml")) and not os.path.isdir(at.file):
            try:
                path, text = read_beside(config, os.path.join(os.path.basename(folder), name), at)
                yield from list(parse_documents(text, source=path))[:1] if _KEY in text else ()
            except KrmError:
                unread.append(Unread(at, "is no readable YAML file of the repository"))
        # Ansible and Terraform make a drop-in of a template, such as oidc.yaml.j2.
        elif name.lower().endswith((".j2", ".tpl", ".tmpl", ".tftpl")):
            unread.append(Unread(at, "is a template"))
