"""Names the objects that move to the management cluster, where one namespace may serve many clusters."""

import re
from typing import NamedTuple

from krm_sdk import KubeObject
from krmkit.kube.marks import LOCAL_CONFIG

CONTROLLER_LABEL = "krmkit.dev/controller"
# These tie an object to the cluster that it was read from.
_STORED = ("uid", "resourceVersion", "generation", "creationTimestamp", "ownerReferences", "managedFields")


class ManagementNames(NamedTuple):
    cluster: str
    namespace: str
    addon: str

    def name(self, name: str, *scope: str) -> str:
        """Return a DNS label. Its digest keeps cluster `a-b` with `c` apart from cluster `a` with `b-c`."""
        readable = re.sub("[^a-z0-9]+", "-", f"{self.cluster}-{name}".lower())
        # A Service's name must start with a letter.
        readable = readable if readable[0].isalpha() else f"c-{readable}"
        return f"{readable[:54].rstrip('-')}-{digest(self.cluster, self.addon, name, *scope)}"

    def metadata(self, name: str) -> dict[str, str]:
        return {"name": name, "namespace": self.namespace}

    def copy_as(self, item: KubeObject, name: str) -> KubeObject:
        """Return a copy of the object, under this name in the cluster's namespace."""
        copy = item.copy(as_new=True)
        copy.name, copy.namespace = name, self.namespace
        for key in set(copy.keys("metadata")).intersection(_STORED):
            copy.remove("metadata", key)
        copy.remove("status")
        if copy.is_local_config:
            copy.remove_annotation(LOCAL_CONFIG)
        return copy


def digest(*parts: str) -> str:
    from hashlib import sha256

    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:8]
