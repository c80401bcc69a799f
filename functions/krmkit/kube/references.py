"""The places in which one object names another, and the object that such a name leads to."""

from collections.abc import Iterable, Iterator

import msgspec

from krm_sdk import KubeObject, View

from .workloads import containers

SECRET_MAKERS = ("Secret", "SealedSecret", "ExternalSecret")
_ENV = {"secretKeyRef": "Secret", "configMapKeyRef": "ConfigMap"}
_ENV_FROM = {"secretRef": "Secret", "configMapRef": "ConfigMap"}
_VOLUMES = {"secret": "Secret", "configMap": "ConfigMap"}
# Inside a volume's own settings, as of csi, cephfs, rbd or azureFile.
_DRIVER_SECRETS = ("nodePublishSecretRef", "secretRef")


class PodReference(msgspec.Struct, frozen=True):
    """A pod's reference to a Secret or ConfigMap of its namespace, whose name is at `holder[key]`."""

    kind: str
    holder: View
    key: str = "name"
    pulls_images: bool = False
    # Under `envFrom`: what stands before each key in its variable's name.
    prefix: str = ""

    @property
    def name(self) -> str:
        return self.holder.get_str(self.key, default="")


def pod_references(pod: View) -> Iterator[PodReference]:
    """Yield every Secret and ConfigMap that a pod spec names."""
    for entry in pod.each("imagePullSecrets"):
        yield PodReference("Secret", entry, pulls_images=True)
    for container in containers(pod):
        for variable in container.each("env"):
            yield from _among(variable.at("valueFrom"), _ENV)
        yield from env_from(container)
    for volume in pod.each("volumes"):
        yield from volume_references(volume)


def env_from(container: View) -> list[PodReference]:
    """Return the Secrets and ConfigMaps whose keys all become variables. A later one overrules an earlier one."""
    return [
        msgspec.structs.replace(reference, prefix=source.get_str("prefix", default=""))
        for source in container.each("envFrom")
        for reference in _among(source, _ENV_FROM)
    ]


def volume_references(volume: View) -> Iterator[PodReference]:
    """Yield the Secrets and ConfigMaps of one volume, projected ones in their order."""
    for reference in _among(volume, _VOLUMES):
        yield msgspec.structs.replace(reference, key="secretName") if reference.kind == "Secret" else reference
    for source in volume.each("projected", "sources"):
        yield from _among(source, _VOLUMES)
    for driver, settings in volume.get_map().items():
        if driver not in _VOLUMES and isinstance(settings, dict):
            yield from (PodReference("Secret", volume.at(driver, key)) for key in _DRIVER_SECRETS if key in settings)
            if "secretName" in settings:
                yield PodReference("Secret", volume.at(driver), "secretName")


def secret_made_by(item: KubeObject) -> str:
    """Return the name of the Secret that comes from an object of one of the `SECRET_MAKERS`."""
    return (item.kind == "ExternalSecret" and item.get_str("spec", "target", "name")) or item.name


def _among(parent: View, kinds: dict[str, str]) -> list[PodReference]:
    return [PodReference(kinds[key], parent.at(key)) for key in parent.keys() if key in kinds]


class Index:
    """The objects of a list by kind and name. Only the kinds that are asked for are parsed."""

    def __init__(self, items: Iterable[KubeObject]) -> None:
        self._by_kind: dict[str, list[KubeObject]] = {}
        self._by_name: dict[str, dict[tuple[str | None, str], list[KubeObject]]] = {}
        self.items = list(items)
        for item in self.items:
            self._by_kind.setdefault(item.kind, []).append(item)

    def of_kind(self, kind: str, *, group: str | None = None) -> list[KubeObject]:
        return [item for item in self._by_kind.get(kind, ()) if group is None or item.group == group]

    def find(self, kind: str, name: str, namespace: str | None, *, group: str | None = None) -> list[KubeObject]:
        """Return the objects that a reference from this namespace leads to. None stands for any namespace.

        An object of that very namespace comes first. Failing that, a namespace that is left out, on either side, may
        yet become any. Old names count, after present ones: kustomize corrects references only after functions run.
        """
        if kind not in self._by_name:
            table = self._by_name[kind] = {}
            for item in self._by_kind.get(kind, ()):
                for known in dict.fromkeys(item.names):
                    table.setdefault((None, known), []).append(item)
                    table.setdefault((item.namespace, known), []).append(item)
        for space in (namespace, "" if namespace else None):
            found = [item for item in self._by_name[kind].get((space, name), ()) if group in (None, item.group)]
            if found:
                return [item for item in found if item.name == name] or found
        return []

    def referenced_by(self, referrer: KubeObject, kind: str, name: str, namespace: str = "") -> list[KubeObject]:
        """Return the objects that a reference leads to. Local config prefers local config, and others prefer others."""
        found = self.find(kind, name, namespace or referrer.namespace)
        return [item for item in found if item.is_local_config == referrer.is_local_config] or found

    def listed_by(self, resource_set: KubeObject) -> Iterator[KubeObject]:
        """Yield the objects that a ClusterResourceSet names, which hold its manifests."""
        for entry in resource_set.each("spec", "resources"):
            kind, name = (entry.get_str(key, default="") for key in ("kind", "name"))
            yield from self.referenced_by(resource_set, kind, name)
