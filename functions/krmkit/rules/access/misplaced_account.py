from krmkit.access.applied import applied_objects
from krmkit.access.bindings import granted
from krmkit.access.server_files import UNFILLED
from krmkit.rules import Cluster, Finding, Found, rule
from krmkit.wording import listing


@rule("access/misplaced-account", severity="warning")
def misplaced_account(cluster: Cluster) -> Found:
    """A binding names a ServiceAccount in one namespace, and its own build makes that account in another.

    `targetNamespace` and kustomize's `namespace` move a subject only if it names the namespace that the account had.
    The workload then gets no rights, and whoever makes that account in the old namespace gets them.
    """
    accounts = cluster.once(applied_objects).of_kind("ServiceAccount")
    existing = {(one.item.name, one.namespace) for one in accounts}
    made: dict[object, list[str]] = {}
    for one in accounts:
        made.setdefault((one.resource.unit, one.item.name), []).append(one.namespace)
    everything = cluster.once(granted).access
    bound = {(access.binding.item, *access.subject) for access in everything}
    with_charts = {chart.namespace for chart in cluster.unrendered_charts if chart.namespace}
    for access in everything:
        kind, name, namespace = access.subject
        if kind != "ServiceAccount" or (name, namespace) in existing or name == "default":
            continue
        if access.binding.resource.lacks_values or namespace in with_charts or UNFILLED.search(namespace):
            continue
        places = made.get((access.binding.resource.unit, name), ())
        unbound = [one for one in places if (access.binding.item, kind, name, one) not in bound]
        if unbound and not any(map(UNFILLED.search, unbound)):
            named = f"not in {namespace}" if namespace else "and this names no namespace"
            problem = f"the ServiceAccount {name} is made in {listing(unbound)}, {named}"
            at = access.at.at("namespace").location
            yield Finding(problem=problem, advice="name the account's namespace here", at=at)
