"""Picks the objects of the step's cluster that it has to read, once for all steps in a row."""

from typing import NamedTuple

from krm_sdk import KubeObject
from krmkit.definitions import is_definition
from krmkit.definitions.kinds import kind_of
from krmkit.definitions.ownership import items_of_cluster
from krmkit.kube.references import Index
from krmkit.steps.engine.step import Step

from .api_servers import APIServer, api_servers_in, other_control_planes
from .k3s import k3s_servers
from .namespaces import Namespaces
from .server_files import ServerFile
from .talos import AUTHENTICATION_KIND, talos_servers


class AccessInputs(NamedTuple):
    cluster: str | None
    objects: Index
    servers: list[APIServer]
    server_files: list[ServerFile]
    # Definitions of k3s, RKE2 and Talos. A command line or an unlisted patch can add logins to them.
    tool_definitions: list[KubeObject]
    # Control planes and cluster definitions whose login settings are not read.
    other_planes: list[KubeObject]
    # Those that may hold an AuthenticationConfiguration.
    config_maps: list[KubeObject]
    namespaces: Namespaces
    # Local config that kustomize has renamed or moved.
    stand_ins: list[KubeObject]


def read_inputs(step: Step, cluster: str | None) -> AccessInputs:
    inputs: AccessInputs | None = step.inventory.values.get((AccessInputs, cluster))
    if inputs is None:
        items = items_of_cluster(step.inventory.resources.items, cluster, step.at("cluster"))
        bindable = (item for item in items if item.kind in ("ServiceAccount", "Role", "ClusterRole"))
        tool_files = _tool_files(items, step.inventory.resources.items)
        inputs = AccessInputs(
            cluster,
            Index(items),
            [server for item in items for server in api_servers_in(item)],
            [*k3s_servers(tool_files), *talos_servers(tool_files)],
            [item for item in items if (kind := kind_of(item)) and kind.tool in ("k3s", "Talos")],
            other_control_planes(items),
            [
                item
                for item in items
                if item.is_kind("ConfigMap", group="") and item.may_contain("AuthenticationConfiguration")
            ],
            Namespaces(items),
            [item for item in bindable if len(item.names) > 1 and item.is_local_config],
        )
        # The engine learns what a step made from decrypted data by seeing the step read it.
        if not any(item.sensitive for item in items):
            step.inventory.values[AccessInputs, cluster] = inputs
    return inputs


def _tool_files(ours: list[KubeObject], everything: list[KubeObject]) -> list[KubeObject]:
    """Return the documents of k3s's and Talos's files, without those in the file of another cluster's definition."""
    documents = [item for item in ours if item.kind in ("", AUTHENTICATION_KIND)]
    if not documents or ours is everything:
        return documents
    theirs = {item.source for item in set(everything).difference(ours)}
    theirs -= {item.source for item in ours if is_definition(item)}
    return [item for item in documents if item.source not in theirs]
