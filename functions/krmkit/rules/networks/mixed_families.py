from krmkit.networks.network import cluster_network, joined
from krmkit.rules import Cluster, Finding, Found, rule


@rule("networks/mixed-families", severity="error", is_premise=True)
def mixed_families(cluster: Cluster) -> Found:
    """A cluster's pods and services do not have the same IP families.

    A Service of a family that pods lack has no endpoints. Give both the same families, in the same order.
    Dual-stack pods with single-stack services, or another order, get only a warning.
    """
    readings = cluster.once(cluster_network).readings
    pods, services = readings["pods"].value, readings["services"].value
    if not pods or not services:
        return
    pod_families, service_families = ({cidr.family for cidr in ranges} for ranges in (pods, services))
    for cidr in (cidr for cidr in services if cidr.family not in pod_families):
        problem = (
            f"the service range {cidr} is IPv{cidr.family}, but pods have no range of that family ({joined(pods)})"
        )
        yield Finding(problem=problem, advice="give pods and services the same families", at=cidr.location)
    if service_families < pod_families:
        problem = f"pods are dual-stack, but services are only IPv{services[0].family}"
        advice = "add a service range of the other family if that is not meant"
        yield Finding(problem=problem, advice=advice, at=services[0].location, severity="warning")
    elif service_families == pod_families and pods[0].family != services[0].family:
        problem = f"pods list IPv{pods[0].family} first and services IPv{services[0].family}, which DNS follows"
        yield Finding(
            problem=problem, advice="list both in the same order", at=services[0].location, severity="warning"
        )
