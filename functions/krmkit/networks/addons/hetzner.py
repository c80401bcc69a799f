"""Hetzner's cloud controller manager, which needs the pod range only to make routes in a private network."""

from ..helm_values import HelmValues
from ..injection import Injection
from .cloud_controller import cluster_cidr, configure

__all__ = ["configure", "configure_values"]


def configure_values(values: HelmValues, injection: Injection) -> None:
    if values.is_on("networking", "enabled", default=values.is_partial):
        values.set("networking", "clusterCIDR", value=cluster_cidr(injection))
