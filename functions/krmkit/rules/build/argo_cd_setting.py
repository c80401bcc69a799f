from krmkit.kube.argo_settings import OUTSIDE_LINKS, WITHOUT, build_options_in, has_option
from krmkit.rules import Cluster, Finding, Found, rule


@rule("build/argo-cd-setting", severity="error")
def argo_cd_setting(cluster: Cluster) -> Found:
    """An Application builds only with a setting that Argo CD does not have by default.

    A file outside a kustomization's folder, `helmCharts` and a plugin such as ksops each need an option in
    `kustomize.buildOptions`, in argocd-cm. A link out of the repository needs `reposerver.allow.oob.symlinks`.

    It is an error if the repository applies Argo CD's settings, and they lack it. If the repository does not hold them,
    it is one warning: add your argocd-cm or the chart's values to the repository, or ignore this rule.
    """
    needs = dict.fromkeys(need for unit in cluster.units for need in unit.needs)
    stated = _applied_options(cluster) if needs else []
    warned = set()
    for need in needs:
        if any(has_option(options, need.setting) for options in stated) or (need.is_written and not stated):
            continue
        where = "argocd-cmd-params-cm" if need.setting == OUTSIDE_LINKS else "kustomize.buildOptions in argocd-cm"
        if stated and not need.is_written:
            problem = f"Argo CD is set up without {need.setting}, so {WITHOUT[need.setting]}"
            yield Finding(problem=problem, advice=f"add it to {where}", at=need.at)
        elif need.setting not in warned:
            warned.add(need.setting)
            problem = f"without {need.setting}, {WITHOUT[need.setting]}"
            advice = f"the repository does not show that Argo CD has it, so check {where}"
            yield Finding(problem=problem, advice=advice, at=need.at, severity="warning")


def _applied_options(cluster: Cluster) -> list[str]:
    """Return the build options of each Argo CD that is installed where Applications are held, this cluster's first."""
    for units in (cluster.units, cluster.repository.units if cluster.repository else ()):
        at_home = (one for unit in units if not unit.cluster for one in (*unit.resources, *unit.companions))
        if found := [options for resource in at_home for options in build_options_in(resource.item)]:
            return found
    return []
