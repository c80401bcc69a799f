"""Finds the objects that a controller names: in its addon first, then in the rest of the list."""

from krm_sdk import KubeObject
from krmkit.engine.marks import GENERATED_BY
from krmkit.kube.cluster_labels import CLUSTER_LABELS

RBAC = "rbac.authorization.k8s.io"
BINDINGS = ("RoleBinding", "ClusterRoleBinding")
ROLES = ("Role", "ClusterRole")
_GROUPS = dict.fromkeys(("Secret", "ConfigMap", "ServiceAccount"), "") | dict.fromkeys((*ROLES, *BINDINGS), RBAC)


class Lookup:
    def __init__(self, items: list[KubeObject], available: list[KubeObject], cluster: str) -> None:
        self._inside = dict.fromkeys(filter(_is_indexed, items))
        selected = {item.identity: item for item in self._inside}
        self._outside: list[KubeObject] = []
        self._named: dict[tuple[str, str], list[KubeObject]] = {}
        for item in self._inside:
            self._named.setdefault((item.kind, item.name), []).append(item)
        for item in filter(_is_indexed, available):
            if _is_foreign(item, cluster):
                continue
            if copy := selected.get(item.identity):
                # kustomize renames objects before a function runs, and their references only after it.
                for name in set(item.names) - {item.name}:
                    self._named.setdefault((item.kind, name), []).append(copy)
            else:
                self._outside.append(item)
        for item in self._outside:
            for name in set(item.names):
                self._named.setdefault((item.kind, name), []).append(item)

    def is_inside(self, item: KubeObject) -> bool:
        return item in self._inside

    def inside(self, *kinds: str) -> list[KubeObject]:
        return [item for item in self._inside if item.kind in kinds]

    def outside(self, *kinds: str) -> list[KubeObject]:
        return [item for item in self._outside if item.kind in kinds]

    def named(self, kind: str, name: str) -> list[KubeObject]:
        return self._named.get((kind, name), [])

    def find(self, kind: str, namespace: str, name: str) -> KubeObject | None:
        """The one in the namespace, or else one that states none."""
        fitting = [item for item in self.named(kind, name) if item.is_cluster_scoped or item.namespace == namespace]
        return next(iter(fitting or (item for item in self.named(kind, name) if not item.namespace)), None)


def _is_indexed(item: KubeObject) -> bool:
    return item.kind in _GROUPS and item.group == _GROUPS[item.kind]


def _is_foreign(item: KubeObject, cluster: str) -> bool:
    """Another cluster's object, or the output of an earlier run."""
    labels = item.labels
    return any(labels.get(key, cluster) != cluster for key in CLUSTER_LABELS) or (
        item.annotation(GENERATED_BY) or ""
    ).startswith("PlanAddons/")
