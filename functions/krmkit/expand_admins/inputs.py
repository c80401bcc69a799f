"""Picks the objects of the step's cluster that it has to read, once for all steps in a row."""

from typing import NamedTuple

from krm_sdk import KubeObject
from krmkit.cluster.ownership import items_of_cluster
from krmkit.engine.step import Step
from krmkit.kube.references import Index

from .api_servers import APIServer, api_servers_in
from .namespaces import Namespaces


class AccessInputs(NamedTuple):
    cluster: str | None
    objects: Index
    servers: list[APIServer]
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
        inputs = AccessInputs(
            cluster,
            Index(items),
            [server for item in items for server in api_servers_in(item)],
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
