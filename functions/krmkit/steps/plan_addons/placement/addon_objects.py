"""Finds the objects that a controller names: in its addon first, then in the rest of the list."""

from krm_sdk import KubeObject
from krmkit.kube.references import Index

RBAC = "rbac.authorization.k8s.io"
BINDINGS = ("RoleBinding", "ClusterRoleBinding")
ROLES = ("Role", "ClusterRole")


class AddonObjects:
    """An index of `available`, which returns the addon's copy from `payload` in place of a selected object."""

    def __init__(self, payload: list[KubeObject], available: list[KubeObject]) -> None:
        self._copies = {item.identity: item for item in payload}
        self.available = available
        # Only the originals know their names before kustomize.
        self._index = Index(sorted(available, key=lambda item: not self.is_selected(item)))

    def is_selected(self, item: KubeObject) -> bool:
        return item.identity in self._copies

    def bindings(self) -> list[KubeObject]:
        return self._as_copies([item for kind in BINDINGS for item in self._index.of_kind(kind, group=RBAC)])

    def find_all(self, kind: str, name: str, namespace: str | None = None) -> list[KubeObject]:
        scope = None if kind == "ClusterRole" else namespace
        return self._as_copies(self._index.find(kind, name, scope, group=RBAC if kind in ROLES else ""))

    def find(self, kind: str, name: str, namespace: str) -> KubeObject | None:
        return next(iter(self.find_all(kind, name, namespace)), None)

    def find_for_pod(self, kind: str, name: str, namespace: str) -> KubeObject | None:
        """Return the object that a moved pod gets. For a Secret, that may be the only one of its name elsewhere."""
        elsewhere = self.find_all(kind, name) if kind == "Secret" else []
        return self.find(kind, name, namespace) or (elsewhere[0] if len(elsewhere) == 1 else None)

    def _as_copies(self, items: list[KubeObject]) -> list[KubeObject]:
        return list(dict.fromkeys(self._copies.get(item.identity, item) for item in items))
