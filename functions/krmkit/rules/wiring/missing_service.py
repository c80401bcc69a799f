from krmkit.rules import Cluster, Found, rule
from krmkit.wiring.known import Entry
from krmkit.wiring.missing import missing_among
from krmkit.wiring.reference import release_name
from krmkit.wiring.unseen import Unseen
from krmkit.wiring.workload_references import workload_references


@rule("wiring/missing-service", severity="warning")
def missing_service(cluster: Cluster) -> Found:
    """A route, or an address such as `NAME.NAMESPACE.svc`, leads to a Service that nothing makes.

    Requests to it fail. Correct the name or the namespace.

    Most Services come from charts and operators. So this speaks only if nothing in that namespace is named like the
    Service, and there is a sign of a mistake: a near name, a file that nothing lists, or a Service or release of that
    name in another namespace.
    """
    unseen = cluster.once(Unseen)
    for missing in missing_among(cluster, [one for one in cluster.once(workload_references) if one.kind == "Service"]):
        reference = missing.reference
        if unseen.is_named_after(reference):
            continue
        releases = (
            Entry(app.item.kind, namespace, reference.name)
            for namespace, app in unseen.apps
            if app.item.kind != "Kustomization" and release_name(app.item) == reference.name
        )
        missing = missing._replace(misplaced=missing.misplaced or next(releases, None))
        if missing.has_evidence:
            yield missing.finding(is_certain=False)
