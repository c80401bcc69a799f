from krmkit.rules import Cluster, Finding, Found, attempt, rule
from krmkit.wiring.known import Known
from krmkit.wiring.reference import UNKNOWN, Reference, text_at
from krmkit.wiring.workload_references import workload_references
from krmkit.wording import listing


@rule("wiring/missing-port", severity="warning")
def missing_port(cluster: Cluster) -> Found:
    """A route or an address uses a port that its Service does not have.

    Requests to it fail. Use one of the Service's ports, and not its `targetPort`. A headless or ExternalName Service is
    passed over, since its clients reach any port.
    """
    for reference in cluster.once(workload_references):
        if reference.kind == "Service" and reference.part:
            yield from attempt(_judge(cluster, reference))


def _judge(cluster: Cluster, reference: Reference) -> Found:
    service = cluster.once(Known).declared(reference)
    if not service or text_at(service.item, "spec", "clusterIP") == "None" or service.item.has("spec", "externalName"):
        return
    entries = service.item.each("spec", "ports") if service.item.is_list("spec", "ports") else []
    ports = [text_at(entry, "port" if reference.part.isdigit() else "name") for entry in entries]
    if (
        any(text_at(entry, "port") for entry in entries)
        and reference.part not in ports
        and not any(map(UNKNOWN.search, [reference.part, *ports]))
    ):
        yield Finding(
            problem=f"{reference} has no port {reference.part}",
            advice=f"use {listing(text_at(entry, 'port') for entry in entries)}",
            at=(reference.part_field or reference.field).location,
            resource=reference.holder,
        )
