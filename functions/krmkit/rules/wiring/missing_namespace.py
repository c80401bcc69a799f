from krmkit.kube import ARGO
from krmkit.model.resource import target_namespace
from krmkit.rules import Cluster, Found, rule
from krmkit.wiring.known import Known
from krmkit.wiring.missing import knows_its_namespaces, missing_among
from krmkit.wiring.reference import Reference


@rule("wiring/missing-namespace", severity="warning")
def missing_namespace(cluster: Cluster) -> Found:
    """Objects are applied to a namespace that nothing creates.

    The API server refuses them, unless someone has made the namespace by hand. Add a Namespace, or have the manager
    create it, with `CreateNamespace=true` or a release's `install.createNamespace`.

    Kubernetes' own namespaces exist, as do the manager's and those in a bootstrap folder. A cluster that declares no
    Namespace at all is taken to get them elsewhere. Each namespace is reported once.
    """
    known, first = cluster.once(Known), dict[str, Reference]()
    held, unread = set(known.held), {app for app, _ in cluster.unread}
    for resource in cluster.resources if cluster.repository else ():
        item = resource.item
        if item.kind == "HelmRelease" and item.has("spec", "targetNamespace"):
            name, field = target_namespace(item), item.at("spec", "targetNamespace")
        elif item.is_kind("Application", group=ARGO) and resource in unread:
            name, field = target_namespace(item), item.at("spec", "destination", "namespace")
        elif resource.unit and resource in held:
            name, field = resource.namespace, item.at("metadata", "namespace")
        else:
            continue
        if name not in first and item.kind and not item.kind.startswith("Cluster"):
            first[name] = Reference("Namespace", "", name, resource, field)
    for missing in missing_among(cluster, [reference for reference in first.values() if reference.is_known]):
        if missing.has_evidence or (cluster.once(knows_its_namespaces) and not missing.elsewhere):
            yield missing.finding(is_certain=False)
