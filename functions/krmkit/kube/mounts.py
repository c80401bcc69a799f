"""Follows a path in a container to the object and key, or the node's file, behind it."""

import posixpath
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from krm_sdk import View

from .references import volume_references


class MountedFile(NamedTuple):
    """A key of a Secret or ConfigMap. With no kind, `name` is a path that no object backs."""

    kind: str
    name: str
    key: str = ""
    # Whether the volume's `items` name it, so that it is there or the pod does not start.
    is_listed: bool = False


def mounted_files(path: str, container: View, pod: View) -> list[MountedFile]:
    """Return the files that may be at a container's path, at least one. The first that exists counts."""
    path = clean_path(posixpath.join(container.get_str("workingDir", default="/"), path))
    mounts = {clean_path(mount.get_str("mountPath", default="")): mount for mount in container.each("volumeMounts")}
    point = _mount_point(path, mounts)
    found: list[MountedFile] = []
    if point is not None and not mounts[point].has("subPathExpr"):
        inner = clean_path(f"{mounts[point].get_str('subPath', default='')}/{path[len(point) :]}")
        for volume in pod.each("volumes"):
            if volume.get_str("name") == mounts[point].get_str("name"):
                found += _files_in(volume, inner)
    return found or [MountedFile("", path)]


def kubeadm_host_path(path: str, component: View) -> str | None:
    """Return the node's file that a kubeadm component's `extraVolumes` put at this path, if they cover it."""
    path = clean_path(path)
    volumes = {clean_path(volume.get_str("mountPath", default="")): volume for volume in component.each("extraVolumes")}
    point = _mount_point(path, volumes)
    return point and clean_path(f"{volumes[point].get_str('hostPath', default='')}/{path[len(point) :]}")


def clean_path(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))


def _mount_point(path: str, points: Iterable[str]) -> str | None:
    return max((point for point in points if f"{path}/".startswith(point.rstrip("/") + "/")), key=len, default=None)


def _files_in(volume: View, inner: str) -> Iterator[MountedFile]:
    if host := volume.get_str("hostPath", "path"):
        yield MountedFile("", clean_path(host + inner))
    # A later projected source wins. A driver's own Secret is not mounted.
    for source in reversed(list(volume_references(volume))):
        if source.name and source.holder.field_path[-1] in ("secret", "configMap"):
            items = source.holder.each("items")
            for item in reversed(items):
                if clean_path(item.get_str("path", default="")) == inner:
                    yield MountedFile(source.kind, source.name, item.get_str("key", default=""), is_listed=True)
                    return
            if not items:
                yield MountedFile(source.kind, source.name, inner[1:])
