from krmkit.rules import Cluster, Finding, Found, rule

_ADVICE = "correct its name, or join it with its repeat"


@rule("build/dropped-field", severity="warning")
def dropped_field(cluster: Cluster) -> Found:
    """A field of a kustomization counts for nothing, and the build does not say so.

    Of a field that is written twice, kustomize reads only the last. And Flux drops each unknown field from the
    kustomization at a Kustomization's path, though it refuses one in a base. So a repeated or misspelt `resources`
    applies less than it lists, and the rest is pruned.

    A field that starts with `x-`, a dot or an underscore is taken for a home of YAML anchors, and passes.
    """
    for unit in cluster.units:
        for at in unit.dropped_fields:
            if not str(at.paths[0][-1]).startswith(("x-", ".", "_")):
                yield Finding(problem="the build ignores this field, as unknown or repeated", advice=_ADVICE, at=at)
