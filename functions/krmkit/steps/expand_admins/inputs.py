"""Reads the objects of the step's cluster, once for all steps in a row."""

from typing import NamedTuple

from krm_sdk import KubeObject, Results, parse_objects
from krmkit.access.discovery import discover
from krmkit.access.inputs import AccessInputs, access_inputs
from krmkit.access.providers import Found
from krmkit.definitions import find_definitions
from krmkit.definitions.ownership import items_of_cluster
from krmkit.root import Root
from krmkit.steps.engine.step import Step
from krmkit.templates import Templates

from .namespaces import Namespaces


class Inputs(NamedTuple):
    cluster: str | None
    access: AccessInputs
    namespaces: Namespaces
    # Local config that kustomize has renamed or moved.
    stand_ins: list[KubeObject]


def read_inputs(step: Step, cluster: str | None) -> Inputs:
    inputs: Inputs | None = step.inventory.values.get((Inputs, cluster))
    if inputs is None:
        everything = step.inventory.resources.items
        items = items_of_cluster(everything, cluster, step.at("cluster"))
        bindable = (item for item in items if item.kind in ("ServiceAccount", "Role", "ClusterRole"))
        stand_ins = [item for item in bindable if len(item.names) > 1 and item.is_local_config]
        inputs = Inputs(cluster, access_inputs(items, everything), Namespaces(items), stand_ins)
        # The engine learns what a step made from decrypted data by seeing the step read it.
        if not any(item.sensitive for item in items):
            step.inventory.values[Inputs, cluster] = inputs
    return inputs


def find_providers(inputs: Inputs, step: Step, results: Results) -> Found:
    """Return the providers of the list, and of each definition that a step of this run names as its `clusterFile`."""
    found = discover(inputs.access, results, step.name)
    for config in step.run.cluster_file_configs:
        other = Templates(config, step.inventory.resources, step.run.cluster)
        path = other.file(config.spec.cluster_file, at := other.at("clusterFile"))
        everything = parse_objects(Root(config.directory).read(path, at), source=path)
        items = items_of_cluster(everything, config.spec.cluster and other.expand(config.spec.cluster), at)
        named = [definition for definition in find_definitions(items) if definition.name]
        if not (inputs.cluster and named) or any(definition.answers_to(inputs.cluster) for definition in named):
            more = discover(access_inputs(items, everything), results, step.name)
            found = Found(found.providers + more.providers, found.unread + more.unread, found.silent + more.silent)
    return found
