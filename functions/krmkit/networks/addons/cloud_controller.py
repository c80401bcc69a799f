"""Any cloud controller manager. One that ships no --cluster-cidr makes no routes, and must not get one."""

from ..container import Container
from ..injection import Injection
from ..network import joined


def configure(container: Container, injection: Injection) -> None:
    if container.flag("cluster-cidr") is not None:
        container.set_flag("cluster-cidr", cluster_cidr(injection))


def cluster_cidr(injection: Injection) -> str:
    return joined(injection.network.one_per_family("pods", "The cloud controller").values())
