"""Follows a path in a container to the object and key behind it."""

import posixpath

from krm_sdk import View
from krmkit.kube.workloads import pod_spec

from .certificates import File
from .roles import Process
from .store import Store


def locate(path: str, process: Process, scope: str, store: Store) -> File:
    """A path that leads to no object stays a path, which can still equal another."""
    container, pod = process.container, pod_spec(process.item)
    if container is None or pod is None:
        return File.on_host(clean(path), scope)
    path = clean(posixpath.join(container.get_str("workingDir", default="/"), path))
    mounts = {clean(mount.get_str("mountPath", default="")): mount for mount in container.each("volumeMounts")}
    point = max((point for point in mounts if _below(path, point) is not None), key=len, default=None)
    if point is None or mounts[point].has("subPathExpr"):
        return File.on_host(path, scope)
    inner = clean(f"{mounts[point].get_str('subPath', default='')}/{_below(path, point)}")[1:]
    for volume in pod.each("volumes"):
        if volume.get_str("name") == mounts[point].get_str("name"):
            if host := volume.get_str("hostPath", "path"):
                return File.on_host(clean(f"{host}/{inner}"), scope)
            if file := _in_volume(volume, inner, process.item.namespace, store):
                return file
    return File.on_host(path, scope)


def clean(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))


def _below(path: str, folder: str) -> str | None:
    folder = folder.rstrip("/") + "/"
    return path[len(folder) :] if (path + "/").startswith(folder) else None


def _in_volume(volume: View, inner: str, namespace: str, store: Store) -> File | None:
    """Of projected sources, the last that has the path wins; one that is not in the list may have it."""
    fallback = None
    for source in reversed([volume, *volume.each("projected", "sources")]):
        for kind, field in (("Secret", "secret"), ("ConfigMap", "configMap")):
            name = source.get_str(field, "secretName") or source.get_str(field, "name")
            if not name:
                continue
            items = source.each(field, "items")
            for item in reversed(items):
                if clean(item.get_str("path", default="")) == "/" + inner:
                    return File(kind, namespace, name, item.get_str("key", default=""))
            if not items:
                fallback = File(kind, namespace, name, inner)
                if store.provides(fallback) is not False:
                    return fallback
    return fallback
