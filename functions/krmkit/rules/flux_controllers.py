"""Finds the Flux that reconciles a unit."""

from krmkit.kube.flux_controller import Controller, controllers_among
from krmkit.model.cluster import Cluster
from krmkit.model.resource import Unit


def controllers_of(unit: Unit, cluster: Cluster) -> list[Controller]:
    """Return the kustomize-controllers of the cluster that holds the unit's Kustomization, as far as they are known."""
    holder = unit.declared_by.unit if unit.declared_by else None
    if holder is None or holder.cluster == unit.cluster:
        return cluster.once(_installed)
    clusters = cluster.repository.clusters if cluster.repository else ()
    return next((one.once(_installed) for one in clusters if holder in one.units), [])


def _installed(cluster: Cluster) -> list[Controller]:
    return controllers_among(resource.item for resource in cluster.resources)
