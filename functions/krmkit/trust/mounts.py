"""Names the file behind a path of a control plane's process."""

from krmkit.kube.mounts import clean_path, mounted_files
from krmkit.kube.workloads import pod_spec

from .certificates import File
from .roles import Process
from .store import Store


def locate(path: str, process: Process, scope: str, store: Store) -> File:
    """Return the first Secret or ConfigMap key that may be at a container's path, or else the path itself."""
    pod = pod_spec(process.item)
    if process.container is None or pod is None:
        return File.on_host(clean_path(path), scope)
    for kind, name, key, is_listed in mounted_files(path, process.container, pod):
        file = File(kind, process.item.namespace, name, key) if kind else File.on_host(name, scope)
        if is_listed or store.provides(file) is not False:
            break
    return file
