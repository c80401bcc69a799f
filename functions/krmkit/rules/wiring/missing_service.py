from msgspec.structs import replace

from krmkit.rules import Cluster, Found, rule
from krmkit.wiring.known import Entry, Known
from krmkit.wiring.missing import knows_its_namespaces, missing_among
from krmkit.wiring.reference import Reference, namespace_of
from krmkit.wiring.unseen import Unseen
from krmkit.wiring.workload_references import workload_references


@rule("wiring/missing-service", severity="warning")
def missing_service(cluster: Cluster) -> Found:
    """A route, or an address such as `NAME.NAMESPACE.svc`, leads to a Service that nothing makes.

    Requests to it fail. Correct the name or the namespace.

    Most Services come from charts and operators. So this speaks only if nothing in that namespace is named like the
    Service, and there is a sign of a mistake: a near name, a file that nothing lists, a Service, release or database
    of that name in another namespace, or a namespace that the cluster does not have.
    """
    unseen = cluster.once(Unseen)
    for missing in missing_among(cluster, [one for one in cluster.once(workload_references) if one.kind == "Service"]):
        reference = missing.reference
        if unseen.is_named_after(reference):
            continue
        if not missing.misplaced and (namesake := unseen.namesake(reference.name)):
            missing = missing._replace(misplaced=Entry(namesake[1].item.kind, namesake[0], namesake[1].item.name))
        if missing.has_evidence:
            yield missing.finding(is_certain=False)
        else:
            yield from _in_no_namespace(cluster, reference)


def _in_no_namespace(cluster: Cluster, service: Reference) -> Found:
    is_filled = service.namespace in cluster.once(_filled_namespaces)
    if service.namespace and not is_filled and cluster.once(knows_its_namespaces):
        for missing in missing_among(
            cluster, [replace(service, kind="Namespace", namespace="", name=service.namespace)]
        ):
            found = missing.finding(is_certain=False)
            yield replace(found, problem=f"{service} is in a namespace that the cluster does not have")


def _filled_namespaces(cluster: Cluster) -> set[str]:
    targets = {namespace for namespace, _ in cluster.once(Unseen).apps}
    return targets | set(map(namespace_of, cluster.once(Known).held))
