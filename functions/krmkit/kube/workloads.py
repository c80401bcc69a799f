"""Pod specs, containers and their images, in any kind of workload."""

import re

from krm_sdk import KubeObject, View

_TEMPLATE = ("spec", "template", "spec")
_POD_SPECS: dict[tuple[str, str], tuple[str, ...]] = {
    ("", "Pod"): ("spec",),
    ("", "ReplicationController"): _TEMPLATE,
    ("apps", "DaemonSet"): _TEMPLATE,
    ("apps", "Deployment"): _TEMPLATE,
    ("apps", "ReplicaSet"): _TEMPLATE,
    ("apps", "StatefulSet"): _TEMPLATE,
    ("batch", "Job"): _TEMPLATE,
    ("batch", "CronJob"): ("spec", "jobTemplate", *_TEMPLATE),
}
WORKLOAD_KINDS = frozenset(kind for _, kind in _POD_SPECS)


def pod_spec(item: KubeObject) -> View | None:
    path = _POD_SPECS.get((item.group, item.kind)) if item.kind in WORKLOAD_KINDS else None
    return None if path is None else item.at(*path)


def containers(pod: View, *, init: bool = True) -> list[View]:
    return [*(pod.each("initContainers") if init else ()), *pod.each("containers")]


def env_entries(container: View) -> dict[str, View]:
    """Return the entries of a container's `env` by name. Of two with one name, the last counts."""
    return {entry.get_str("name", default=""): entry for entry in container.each("env")}


def image_path(image: str) -> str:
    """Return an image without its tag and digest."""
    folder, slash, name = image.partition("@")[0].rpartition("/")
    return folder + slash + name.partition(":")[0]


def image_is(image: str, *suffixes: str) -> bool:
    """Return whether the image's path ends with one of these, whatever registry mirrors it."""
    return ("/" + image_path(image)).endswith(tuple("/" + suffix for suffix in suffixes))


def image_name(image: str) -> str:
    """Return an image's path without the architecture that some registries add to it."""
    return re.sub(r"-(amd64|arm64|arm|ppc64le|s390x)$", "", image_path(image))
