"""Names the cluster that an Application is applied to."""

import re

from krm_sdk import KubeObject

_HERE = ("https://kubernetes.default.svc", "in-cluster", "")
_UNKNOWN = "the destinations of "


def destination_of(application: KubeObject) -> str | None:
    """Return the name of an Application's destination, or None for the cluster that holds the Application."""
    place = application.at("spec", "destination")
    # A login or a query may hold a password.
    server = re.sub(r"(?s)^(\w+://)?(?:.*@)?([^?#]*).*", r"\1\2", place.get_str("server", default=""))
    name = place.get_str("name") or server.rstrip("/")
    return None if name in _HERE or name.startswith(_HERE[0]) else name.removeprefix("https://")


def unknown_destination(application_set: KubeObject) -> str:
    """Return the name that stands for the clusters which an ApplicationSet finds outside the repository."""
    return _UNKNOWN + application_set.name


def is_unknown_destination(name: str) -> bool:
    return name.startswith(_UNKNOWN)
