from krmkit.rules import Cluster, Finding, Found, rule


@rule("wiring/apply-cycle", severity="warning")
def apply_cycle(cluster: Cluster) -> Found:
    """Units apply each other's declarations in a circle.

    Each then owns the other, and pruning one can remove both. Declare each in one place.
    It is usual for an entry point, or any unit, to apply its own declaration, and that is no finding.
    """
    for first, second in cluster.repeats:
        is_below_entry = any(above.declared_by for above in first.ancestors())
        if (declaration := second.declared_by) and is_below_entry and first in list(second.ancestors())[1:]:
            problem = f"some units apply each other: {second.lineage}"
            yield Finding(
                problem=problem, advice="declare each in one place", at=declaration.item.location, resource=declaration
            )
