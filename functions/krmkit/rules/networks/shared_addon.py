from krm_sdk import KubeObject
from krmkit.definitions import Definition, describe
from krmkit.networks.discovery import injection_of
from krmkit.networks.injection import Injection
from krmkit.rules import Cluster, Finding, Found, rule


@rule("networks/shared-addon", severity="error")
def shared_addon(cluster: Cluster) -> Found:
    """An addon that needs this cluster's networks is delivered to other clusters too.

    A ClusterResourceSet, a HelmChartProxy or an ApplicationSet gives every cluster that it selects the same values.
    Give each cluster its own. It is only a warning where the other clusters' ranges are not known to differ.

    Only inject-cidrs reports this, since it sets the values for one cluster. `krmkit check` compares the addon with
    each cluster that gets it, and reports `networks/addon-mismatch` for those that it does not fit.
    """
    injection = cluster.once(injection_of)
    for item, others in injection.shared.items():
        if item in injection.exempt and others:
            problem = f"left as it is, since it selects {others[0].location}, not {injection.network.name}"
            yield Finding(problem=problem, at=item.location, severity="info")
        elif item in injection.changes.edited and others:
            yield _selects_others(item, others, injection)
        elif item in injection.changes.edited and item.kind == "ApplicationSet" and injection.spec.mode == "inject":
            destination = item.at("spec", "template", "spec", "destination")
            if any("{{" in destination.get_str(key, default="") for key in ("server", "name")):
                problem = "every cluster that the generators name will get this cluster's networks"
                advice = (
                    "if theirs differ, fill those values in from a generator, or give each cluster its own Application"
                )
                yield Finding(problem=problem, advice=advice, at=destination.location, severity="warning")


def _selects_others(holder: KubeObject, others: list[KubeObject], injection: Injection) -> Finding:
    at = holder.at("spec", "clusterSelector").location
    for item in others:
        other = describe(Definition(item.name, item), injection.items)
        for purpose in ("pods", "services"):
            theirs = [cidr.network for cidr in getattr(other, purpose)]
            if theirs and theirs != [cidr.network for cidr in injection.network.stated[purpose]]:
                problem = f"this selector also matches {item.location}, whose {purpose[:-1]} ranges differ"
                return Finding(problem=problem, advice="give each cluster its own", at=at)
    problem = f"this selector also matches {others[0].location}, which will get the same settings"
    advice = "if its endpoint or domain differs, give each cluster its own"
    return Finding(problem=problem, advice=advice, at=at, severity="warning")
