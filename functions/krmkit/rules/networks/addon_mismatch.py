from krmkit.networks.discovery import injection_of
from krmkit.networks.editable import is_opted_out
from krmkit.rules import Cluster, Finding, Found, rule


@rule("networks/addon-mismatch", severity="error")
def addon_mismatch(cluster: Cluster) -> Found:
    """An addon has another range, DNS address, domain or API endpoint than its cluster.

    Pods then get addresses that are not routed, or cannot reach DNS or the API server. The finding gives the right
    value. inject-cidrs writes it, and so does `krmkit check --fix`, into the file that the value comes from.

    A new range does not migrate a live cluster. If the addon is right and the definition is wrong, correct the
    definition.
    """
    injection = cluster.once(injection_of)
    network = injection.network
    if network.is_comparable:
        compared = (name for name, items in injection.addons.items() if not all(map(is_opted_out, items)))
        cluster.note_checked("networks", *compared)
    yield from injection.changes.unknown.values()
    for change in injection.changes:
        advice = (
            "correct it, with `sops edit` where it is encrypted" if change.secret else "correct it, or run with --fix"
        )
        if cluster.repository and network.holds_default(change.new):
            advice = "correct it, or state the range, which is only the tool's default"
        edit = change.edit
        problem = f"this value is {edit.shown[0]}, but the cluster calls for {edit.shown[1]}"
        resource = network.originals.get(change.item)
        yield Finding(problem=problem, advice=advice, at=change.location, edit=edit, resource=resource)
