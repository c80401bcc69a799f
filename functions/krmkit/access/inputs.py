"""Picks the objects of a cluster that decide who can log in."""

from typing import NamedTuple

from krm_sdk import KubeObject
from krmkit.definitions import is_definition
from krmkit.definitions.kinds import kind_of
from krmkit.kube.references import Index

from .api_servers import APIServer, api_servers_in, oidc_proxies, other_control_planes
from .k3s import k3s_servers
from .other_planes import plane_server
from .server_files import ServerFile
from .talos import AUTHENTICATION_KIND, talos_servers


class AccessInputs(NamedTuple):
    objects: Index
    servers: list[APIServer]
    proxies: list[APIServer]
    server_files: list[ServerFile]
    # Definitions of k3s, RKE2 and Talos. A command line or an unlisted patch can add logins to them.
    tool_definitions: list[KubeObject]
    # Control planes and cluster definitions whose login settings are not read.
    other_planes: list[KubeObject]
    # The ConfigMaps that may hold an AuthenticationConfiguration.
    config_maps: list[KubeObject]


def access_inputs(items: list[KubeObject], everything: list[KubeObject]) -> AccessInputs:
    """Sort one cluster's items. `everything` is the list that they were picked from."""
    tool_files = _tool_files(items, everything)
    config_maps = (item for item in items if item.is_kind("ConfigMap", group=""))
    planes = {item: plane_server(item) for item in other_control_planes(items)}
    return AccessInputs(
        Index(items),
        [server for item in items for server in api_servers_in(item)],
        list(oidc_proxies(items)),
        [*k3s_servers(tool_files), *talos_servers(tool_files), *filter(None, planes.values())],
        [item for item in items if (kind := kind_of(item)) and kind.tool in ("k3s", "Talos")],
        [item for item, server in planes.items() if not server],
        [item for item in config_maps if item.may_contain("AuthenticationConfiguration")],
    )


def _tool_files(ours: list[KubeObject], everything: list[KubeObject]) -> list[KubeObject]:
    """Return the documents of k3s's and Talos's files, without those in the file of another cluster's definition."""
    # The documents of an Omni template have a kind, and no API version.
    documents = [item for item in ours if item.kind in ("", AUTHENTICATION_KIND) or not item.api_version]
    if not documents or ours is everything:
        return documents
    theirs = {item.source for item in set(everything).difference(ours)}
    theirs -= {item.source for item in ours if is_definition(item)}
    return [item for item in documents if item.source not in theirs]
