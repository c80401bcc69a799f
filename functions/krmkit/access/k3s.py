"""Reads `kube-apiserver-arg` from the config.yaml of a k3s or RKE2 server, from its drop-ins, and from Ansible."""

from krm_sdk import KrmError, KubeObject, View
from krmkit.definitions.k3s import drop_ins_among
from krmkit.definitions.kinds import kind_of
from krmkit.definitions.readers import Reader
from krmkit.kube.references import Index

from .server_files import UNFILLED, ServerFile, Unread


def k3s_servers(items: list[KubeObject]) -> list[ServerFile]:
    configs = {item: kind.server_flags for item in items if (kind := kind_of(item)) and kind.server_flags}
    drop_ins = drop_ins_among(configs)
    return [_server(config, read) for config, read in configs.items() if config not in drop_ins]


def _server(config: KubeObject, read: Reader[list[View]]) -> ServerFile:
    try:
        return server_with(config, read(config, Index([])))
    except KrmError as error:
        return ServerFile(config, {}, None, [Unread.of(error)])


def server_with(config: KubeObject, arguments: list[View]) -> ServerFile:
    """Return the server whose flags are these words, each `NAME=VALUE` with or without dashes."""
    unread: list[Unread] = []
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
