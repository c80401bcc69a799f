"""The API server's address, for addons that must reach it before the service network works."""

import re

from krm_sdk import Location
from krmkit.definitions import Endpoint

from .container import UNKNOWN, Container
from .editable import Editable
from .injection import Injection

HOST, PORT = "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"


def endpoint_for(old: str, at: Location, who: str, injection: Injection) -> Endpoint | None:
    """Return the endpoint that should replace the host `old`, or None to leave that host."""
    # A proxy on each node, such as Talos's KubePrism, and Cilium's own lookup are deliberate.
    if old in ("localhost", "::1", "auto", UNKNOWN) or old.startswith("127."):
        return None
    if endpoint := injection.network.endpoint:
        return endpoint
    if not re.fullmatch(r"[A-Za-z0-9.:-]+", old):
        raise injection.network.unstated("API endpoint", "endpoint", who)
    injection.cannot_tell(
        "left as it is, since the cluster states no API endpoint", at, advice="set spec.endpoint to have it checked"
    )
    return None


def update_env(container: Container, who: str) -> None:
    old = container.env(HOST)
    if old is not None and (new := endpoint_for(old, container.fields.at("env").location, who, container.injection)):
        container.set_env({HOST: new.host, PORT: str(new.port)})


def update_fields(place: Editable, host: str, port: str, who: str, injection: Injection) -> None:
    field = place.at(host)
    old = str(field.get(default=""))
    if not field.is_unknown(old) and (new := endpoint_for(old, field.location, who, injection)):
        set_fields(place, host, port, new)


def set_fields(place: Editable, host: str, port: str, endpoint: Endpoint) -> None:
    place.set(host, value=endpoint.host)
    place.set(port, value=endpoint.port if isinstance(place.get(port), int) else str(endpoint.port))


def update_kubeconfig(kubeconfig: Editable, who: str, injection: Injection) -> None:
    """Set a kubeconfig's server. A kubeconfig with several clusters is not the addon's own, and stays."""
    if len(kubeconfig.view.each("clusters")) == 1:
        update_url(kubeconfig.at("clusters", 0, "cluster", "server"), who, injection)


def update_url(place: Editable, who: str, injection: Injection) -> None:
    old = re.sub(r"^https?://|(:\d+)?/?$|[\[\]]", "", str(place.get(default="")))
    if not place.is_unknown(old) and (new := endpoint_for(old, place.location, who, injection)):
        place.set(value=new.url)
