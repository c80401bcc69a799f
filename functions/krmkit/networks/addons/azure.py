"""Azure's cloud controller manager."""

from ..editable import Editable
from ..injection import Injection
from .cloud_controller import cluster_cidr, configure

__all__ = ["configure", "configure_values"]


def configure_values(values: Editable, injection: Injection) -> None:
    if values.is_on("cloudControllerManager", "enabled", default=True):
        values.set("cloudControllerManager", "clusterCIDR", value=cluster_cidr(injection))
