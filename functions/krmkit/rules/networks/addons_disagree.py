from itertools import combinations, product

from krmkit.rules import Cluster, Finding, Found, rule


@rule("networks/addons-disagree", severity="warning")
def addons_disagree(cluster: Cluster) -> Found:
    """Two addons assume different pod or service ranges, and no definition says which is right.

    For example, the CNI gives pods addresses from one range, and the cloud controller routes another. Correct the
    wrong one. `--fix` cannot choose, unless an `InjectCIDRs` step in `krmkit.yaml` states the cluster's ranges.
    Only IPv4 ranges with no address in common count.
    """
    if not cluster.repository:
        return
    from krmkit.networks.claims import claims_of

    # A finding goes to a value that is written, if either is.
    claims = sorted(cluster.once(claims_of).ranges, key=lambda claim: not claim.is_default)
    reported = set()
    for first, second in combinations(claims, 2):
        # Two releases of one addon, such as a second DNS server, are meant to differ.
        may_differ = first.purpose != second.purpose or first.at.field == second.at.field
        if not (
            may_differ or second.at in reported or any(a.overlaps(b) for a, b in product(first.ranges, second.ranges))
        ):
            reported.add(second.at)
            other = f"{first.at} {'defaults to' if first.is_default else 'has'} {first}"
            yield Finding(
                problem=f"this has {second} for {second.purpose}, but {other}",
                advice="correct one of them, or state the cluster's ranges in krmkit.yaml to have that done",
                at=second.at,
            )
