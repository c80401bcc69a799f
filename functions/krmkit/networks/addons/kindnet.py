"""kindnet."""

from ..container import Container
from ..injection import Injection
from ..network import joined


def configure(container: Container, injection: Injection) -> None:
    container.set_env({"POD_SUBNET": joined(injection.network.ranges("pods", "kindnet"))})
