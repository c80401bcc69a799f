#!/usr/bin/env python
from krm_sdk import Config, KubeObject, ResourceList, View, config_kind, main

DEPENDS_ON = "config.kubernetes.io/depends-on"
SUBJECTS = "subjects.[kind=ServiceAccount].namespace"
# The fields besides metadata.namespace that name a namespace.
PATHS = {
    ("", "Namespace"): "metadata.name",
    ("rbac.authorization.k8s.io", "RoleBinding"): SUBJECTS,
    ("rbac.authorization.k8s.io", "ClusterRoleBinding"): SUBJECTS,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): "spec.conversion.webhook.clientConfig.service.namespace",
    ("apiregistration.k8s.io", "APIService"): "spec.service.namespace",
}


@config_kind("SetNamespace", group="fn.kpt.dev", top_level=True)
class SetNamespace(Config, frozen=True):
    namespace: str = ""
    # Change only the fields that hold this namespace.
    namespace_matcher: str = ""
    # What kpt's package context calls the namespace.
    name: str = ""

    def __post_init__(self) -> None:
        if not (self.namespace or self.name):
            raise ValueError("namespace is required")


def set_namespace(resources: ResourceList, config: SetNamespace) -> None:
    """Move a package to a namespace, with the references to it."""
    namespace = config.namespace or config.name
    items = resources.select(local_config=False)
    before = {item: reference(item) for item in items}
    for field in [field for item in items for field in namespace_fields(item)]:
        if config.namespace_matcher in ("", field.get_text()):
            field.set(value=namespace)
    moved = {old: reference(item) for item, old in before.items() if item.is_namespaced}
    for item in items:
        if needs := item.annotation(DEPENDS_ON):
            item.set_annotation(DEPENDS_ON, ",".join(moved.get(need.strip(), need) for need in needs.split(",")))


def namespace_fields(item: KubeObject) -> list[View]:
    path = PATHS.get((item.group, item.kind))
    return ([item.at("metadata", "namespace")] if item.is_namespaced else []) + (item.find(path) if path else [])


def reference(item: KubeObject) -> str:
    return f"{item.group}/namespaces/{item.namespace}/{item.kind}/{item.name}"


if __name__ == "__main__":
    main(set_namespace, config=SetNamespace)
