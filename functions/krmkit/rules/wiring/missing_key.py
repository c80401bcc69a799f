from krmkit.kube.data_keys import keys_of
from krmkit.rules import Cluster, Finding, Found, attempt, rule
from krmkit.wiring.flux_references import VALUES, flux_references
from krmkit.wiring.known import Known
from krmkit.wiring.missing import name_advice
from krmkit.wiring.reference import UNKNOWN, Reference
from krmkit.wiring.unseen import Unseen
from krmkit.wiring.workload_references import workload_references


@rule("wiring/missing-key", severity="error")
def missing_key(cluster: Cluster) -> Found:
    """A reference names a key that its ConfigMap or Secret does not have.

    Flux does not install a release whose `valuesKey`, by default `values.yaml`, is absent. For a workload's
    `secretKeyRef` or `configMapKeyRef` this is a warning, since a job or a controller may add the key. So it is for a
    Secret that a custom resource names. Correct the key, or add it. An encrypted Secret's keys are read without its
    values.
    """
    for reference in flux_references(cluster, VALUES):
        yield from attempt(_judge(cluster, reference, is_certain=True))
    for reference in cluster.once(workload_references):
        if reference.kind in ("ConfigMap", "Secret"):
            yield from attempt(_judge(cluster, reference, is_certain=False))


def _judge(cluster: Cluster, reference: Reference, *, is_certain: bool) -> Found:
    if not reference.part or reference.is_optional or not (holder := cluster.once(Known).declared(reference)):
        return
    keys = keys_of(holder.item)
    # An empty one is there to be filled in.
    if not keys or reference.part in keys or any(map(UNKNOWN.search, [reference.part, *keys])):
        return
    # These have a controller add keys.
    if holder.item.may_contain("secret-generator.v1", "service-account-token", "replicate-from", "inject-"):
        return
    is_filled = holder.item.kind == "Secret" and cluster.once(Unseen).is_named(reference)
    yield Finding(
        problem=f"{reference} has no key {reference.part}",
        advice=name_advice(reference.part, keys, "add the key, or name another"),
        at=(reference.part_field or reference.field).location,
        resource=reference.holder,
        severity="error" if is_certain and not is_filled else "warning",
    )
