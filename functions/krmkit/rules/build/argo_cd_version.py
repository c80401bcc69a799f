from krmkit.kube import ARGO
from krmkit.kube.argo_settings import versions_in
from krmkit.rules import Cluster, Finding, Found, rule

_SOURCE_FIELDS = {
    "kustomize.replicas": (2, 7),
    "helm.valuesObject": (2, 8),
    "kustomize.patches": (2, 9),
    "kustomize.components": (2, 10),
    "kustomize.labelWithoutSelector": (2, 11),
    "kustomize.labelIncludeTemplates": (3, 0),
    "kustomize.ignoreMissingComponents": (3, 0),
    "directory.disableExtensionFilter": (3, 6),
}
# The first version of Argo CD that has each field.
_SINCE = {"spec.goTemplate": (2, 5), "spec.sources": (2, 6), "spec.templatePatch": (2, 10)} | {
    f"{source}.{field}": version
    for source in ("spec.source", "spec.sources.*")
    for field, version in _SOURCE_FIELDS.items()
}
# An Argo CD whose version is not known is taken to be at least this.
_ASSUMED = (3, 0)


@rule("build/argo-cd-version", severity="error")
def argo_cd_version(cluster: Cluster) -> Found:
    """An Application or ApplicationSet sets a field that the installed Argo CD does not have.

    The API server refuses or drops the field, so Argo CD does not build what is written. Upgrade Argo CD, or do without
    the field. The version is that of the repo-server's image. If the repository does not apply that, only a field
    newer than Argo CD 3.0 is reported, as a warning.
    """
    applications = [one for one in cluster.resources if one.item.is_kind("Application", group=ARGO)]
    units = cluster.repository.units if cluster.repository and applications else ()
    versions = {
        version for unit in units if not unit.cluster for one in unit.resources for version in versions_in(one.item)
    }
    newest = max(versions, default=_ASSUMED)
    for resource in dict.fromkeys([*applications, *filter(None, (one.made_from for one in applications))]):
        for path, since in _SINCE.items():
            for field in resource.item.find(path) if newest < since else ():
                installed = "{}.{} is installed".format(*newest) if versions else "the installed version is not known"
                if field.get():
                    yield Finding(
                        problem="this field needs Argo CD {}.{}, and {}".format(*since, installed),
                        advice="upgrade Argo CD, or do without the field" if versions else "check that version",
                        at=field.location,
                        severity=None if versions else "warning",
                    )
