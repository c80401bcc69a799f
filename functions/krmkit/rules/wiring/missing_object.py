from krmkit.rules import Cluster, Found, rule
from krmkit.wiring.known import Entry
from krmkit.wiring.missing import Missing, hashed_name_of, missing_among
from krmkit.wiring.unseen import Unseen
from krmkit.wiring.workload_references import CLAIM, workload_references


@rule("wiring/missing-object", severity="warning")
def missing_object(cluster: Cluster) -> Found:
    """A workload names a Secret, ConfigMap, claim or other object that nothing makes.

    Its pods do not start. This reads pods, custom resources, and well-known chart values such as `existingClaim` and
    `secretRef`. It also follows ServiceAccounts, storage classes, issuers and secret stores. Correct the name, or add
    the object to the workload's namespace.

    Such objects are often made by hand, by a chart or by an operator. So this speaks only with a sign of a mistake: a
    near name, the same name in another namespace, a file that nothing lists, or a like object beside the workload that
    nothing uses. What an ExternalSecret, a Certificate or a similar object makes counts as existing.
    """
    references = [one for one in cluster.once(workload_references) if one.kind != "Service"]
    used = {(one.kind, one.namespace, one.name) for one in references}
    for missing in missing_among(cluster, references):
        reference, unseen = missing.reference, cluster.once(Unseen)
        if missing.elsewhere and not missing.unlisted:
            continue
        spare = next((one for one in missing.neighbours if one[:3] not in used and _is_meant(one, missing)), None)
        if hashed := hashed_name_of(cluster, reference):
            spare = Entry(reference.kind, reference.namespace, hashed)
        if spare or missing.unlisted or (missing.has_evidence and not unseen.is_named_after(reference)):
            yield missing.finding(is_certain=False, meant=spare)


def _is_meant(entry: Entry, missing: Missing) -> bool:
    """Return whether an unused object of the workload's own unit has the name with a word more or less."""
    reference = missing.reference
    if not (entry.origin and entry.origin.unit and entry.origin.unit is reference.holder.unit):
        return False
    short, long = sorted([entry.name, reference.name], key=len)
    if entry is missing.misspelt:
        return True
    if entry.kind in ("Secret", "ConfigMap"):
        # A chart often makes one of its own, with the release's name and any other word.
        return long in (f"{short}-{word}" for word in ("secret", "secrets", "config", "configmap"))
    return entry.kind in (CLAIM, "Cluster") and long.startswith(short)
