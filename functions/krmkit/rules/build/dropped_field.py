from krmkit.rules import Cluster, Finding, Found, rule


@rule("build/dropped-field", severity="warning")
def dropped_field(cluster: Cluster) -> Found:
    """The kustomization at a Flux Kustomization's path has a field that kustomize does not know.

    Flux rewrites that file before it builds, and drops such a field without a word. So a misspelt `resources` applies
    nothing, and prunes what was there. `kustomize build` refuses the file, and so does Flux where it is a base.
    A field that starts with `x-`, a dot or an underscore is taken for a home of YAML anchors, and passes.
    """
    for unit in cluster.units:
        for at in unit.dropped_fields:
            if not str(at.paths[0][-1]).startswith(("x-", ".", "_")):
                yield Finding(problem="Flux ignores this field", advice="correct its name, or remove it", at=at)
