from krmkit.rules import Cluster, Finding, Found, rule


@rule("wiring/declared-twice", severity="warning")
def declared_twice(cluster: Cluster) -> Found:
    """Two Kustomizations or Applications of one name have different settings.

    The manager keeps one object of that name, and whichever was applied last wins. Keep one, or rename it.
    Only the first was followed.
    """
    for first, second in cluster.repeats:
        if second.declared_by and first.recipe != second.recipe and first not in second.ancestors():
            problem = "this name is declared twice, with different settings, and only the first was followed"
            declaration = second.declared_by
            yield Finding(
                problem=problem, advice="keep one, or rename it", at=declaration.item.location, resource=declaration
            )
