from msgspec.structs import replace

from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.wiring.known import Known
from krmkit.wiring.missing import knows_its_namespaces, missing_among
from krmkit.wiring.reference import Reference, release_name
from krmkit.wiring.unseen import Unseen
from krmkit.wiring.workload_references import workload_references


@rule("wiring/missing-service", severity="warning")
def missing_service(cluster: Cluster) -> Found:
    """A route, or an address such as `NAME.NAMESPACE.svc`, leads to a Service that nothing makes.

    Requests to it fail. Correct the name or the namespace.

    Most Services come from charts and operators. So this speaks only if nothing in that namespace is named like the
    Service, and there is a sign of a mistake: a near name, a file that nothing lists, a Service, release, database or
    certificate of that name in another namespace, or a namespace that the cluster does not have.
    """
    unseen = cluster.once(Unseen)
    for missing in missing_among(cluster, [one for one in cluster.once(workload_references) if one.kind == "Service"]):
        reference = missing.reference
        if unseen.is_named_after(reference):
            continue
        if not missing.misplaced and (namesake := unseen.namesake(reference)):
            advice = f"{namesake[1].item.kind} {namesake[1].item.name} is in {namesake[0]}; use that namespace"
            yield replace(missing.finding(is_certain=False), advice=advice)
        elif missing.has_evidence:
            yield missing.finding(is_certain=False)
        else:
            yield from _in_no_namespace(cluster, reference)


def _in_no_namespace(cluster: Cluster, service: Reference) -> Found:
    wanted = replace(service, kind="Namespace", namespace="", name=service.namespace)
    if not wanted.name or wanted.name in cluster.once(_filled_namespaces) or cluster.once(Known).find(wanted):
        return
    for namespace, app in cluster.once(Unseen).apps if cluster.is_bootstrapped else ():
        if app.item.kind != "Kustomization" and namespace and service.name.startswith(f"{release_name(app.item)}-"):
            problem = f"nothing that was read makes {service}, or its namespace"
            advice = f"the release {release_name(app.item)} is in {namespace}; use that namespace"
            yield Finding(problem=problem, advice=advice, at=service.at, resource=service.holder)
            return
    for missing in missing_among(cluster, [wanted] if cluster.once(knows_its_namespaces) else []):
        found = missing.finding(is_certain=False)
        yield replace(found, problem=f"{service} is in a namespace that the cluster does not have")


def _filled_namespaces(cluster: Cluster) -> set[str]:
    targets = {namespace for namespace, _ in cluster.once(Unseen).apps}
    return targets | {one.namespace for one in cluster.once(Known).held}
