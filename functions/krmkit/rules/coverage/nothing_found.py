from krmkit.rules import Cluster, Finding, Found, rule


@rule("coverage/nothing-found", severity="error")
def nothing_found(cluster: Cluster) -> Found:
    """No Flux Kustomization or Argo CD Application applies anything of the repository.

    A check of nothing would pass, so this is an error. Run `krmkit check` at the repository's root, or name the folder
    that is applied with `--entry`.
    """
    if not (cluster.is_whole_repository and (repository := cluster.repository)):
        return
    built = [unit for unit in repository.units if unit.is_built]
    if any(unit.resources or (unit.declared_by and unit.declared_by.item.kind == "Application") for unit in built):
        return
    if not repository.units and any(one.failures for one in repository.clusters):
        return
    # A tree that fails to start has said why, unless its folder is not even here.
    has_failed = repository.broken_definitions or any(one.failures for one in repository.clusters)
    if not (has_failed and any(repository.root.is_folder(unit.folder) for unit in repository.units)):
        yield Finding(
            problem="found nothing to check: no Flux Kustomization or Argo CD Application applies any of these files",
            advice="run it at the repository's root, or name the folder that is applied with --entry",
        )
