"""The parts of Flux's and Argo CD's kinds that krmkit reads, for a cluster whose CRDs are not in the repository.

Each map lists all the fields of its level, so that a real field is never taken for a misspelling of another.
"""

from functools import cache

from krmkit.kube import ARGO, FLUX_HELM, FLUX_KUSTOMIZE, FLUX_SOURCE_KINDS, FLUX_SOURCES

from .built_in import with_metadata
from .convert import Node
from .schema import NEVER, Schema


def _fields(texts: str = "", switches: str = "", unread: str = "", **others: Node) -> Node:
    kinds: tuple[tuple[str, Node], ...] = ((texts, _TEXT), (switches, {"type": ["boolean"]}), (unread, {}))
    fields = {name: node for names, node in kinds for name in names.split()}
    return {"type": ["object"], "properties": fields | others, "additionalProperties": False}


def _list(item: Node) -> Node:
    return {"type": ["array"], "items": item}


def _source(*kinds: str) -> Node:
    return _fields("apiVersion name namespace", kind=_TEXT | {"enum": list(kinds), NEVER: list(FLUX_SOURCE_KINDS)})


_TEXT: Node = {"type": ["string"]}
_TEXTS = _list(_TEXT)
_MAP: Node = {"type": ["object"]}
_TEXT_MAP = _MAP | {"additionalProperties": _TEXT}
_LABELLING = _fields(labels=_TEXT_MAP, annotations=_TEXT_MAP)
_REFERENCE = _fields("apiVersion kind name namespace")
_DATA_KIND = _TEXT | {"enum": ["ConfigMap", "Secret"]}
_DURATION = _TEXT | {"format": "go-duration"}
_TIMES = {"interval": _DURATION, "timeout": _DURATION}
_TARGET = _fields("group version kind name namespace labelSelector annotationSelector")

_FLUX_COMMON = {
    **_TIMES,
    "commonMetadata": _LABELLING,
    "dependsOn": _list(_fields("name namespace readyExpr")),
    "kubeConfig": _fields(secretRef=_fields("name key"), configMapRef=_fields("name")),
}
_KUSTOMIZATION = _fields(
    "path targetNamespace namePrefix nameSuffix serviceAccountName deletionPolicy",
    "prune wait force suspend ignoreMissingComponents",
    "buildMetadata healthCheckExprs ignore patchesJson6902 patchesStrategicMerge validation",
    retryInterval=_DURATION,
    sourceRef=_source("GitRepository", "OCIRepository", "Bucket", "ExternalArtifact"),
    components=_TEXTS,
    healthChecks=_list(_REFERENCE),
    decryption=_fields("provider serviceAccountName", secretRef=_fields("name")),
    images=_list(_fields("name newName newTag digest")),
    patches=_list(_fields("patch", target=_TARGET)),
    postBuild=_fields(
        "substituteStrategy", substitute=_TEXT_MAP, substituteFrom=_list(_fields("name", "optional", kind=_DATA_KIND))
    ),
    **_FLUX_COMMON,
)
_HELM_CHART = _fields(
    "chart version reconcileStrategy valuesFile",
    "ignoreMissingValuesFiles suspend",
    "accessFrom verify",
    interval=_DURATION,
    sourceRef=_source("HelmRepository", "GitRepository", "Bucket"),
    valuesFiles=_TEXTS,
)
_HELM_RELEASE = _fields(
    "releaseName targetNamespace storageNamespace serviceAccountName postRenderStrategy",
    "suspend persistentClient",
    "values upgrade rollback uninstall test driftDetection healthCheckExprs maxHistory postRenderers waitStrategy",
    chart=_fields(metadata=_LABELLING, spec=_HELM_CHART),
    chartRef=_source("OCIRepository", "HelmChart", "ExternalArtifact"),
    valuesFrom=_list(_fields("name valuesKey targetPath", "optional literal", kind=_DATA_KIND)),
    install=_fields(
        "crds timeout",
        "createNamespace disableHooks disableOpenAPIValidation disableSchemaValidation disableTakeOwnership "
        "disableWait disableWaitForJobs replace serverSideApply skipCRDs",
        "remediation strategy",
    ),
    **_FLUX_COMMON,
)
_SOURCE = "url provider serviceAccountName"
_ACCESS = "accessFrom secretRef certSecretRef proxySecretRef"
_GIT_REPOSITORY = _fields(
    f"{_SOURCE} ignore gitImplementation",
    "suspend recurseSubmodules",
    f"{_ACCESS} verify",
    ref=_fields("branch tag semver name commit"),
    include=_list(_fields("fromPath toPath", repository=_fields("name"))),
    sparseCheckout=_TEXTS,
    **_TIMES,
)
_OCI_REPOSITORY = _fields(
    f"{_SOURCE} ignore",
    "suspend insecure",
    f"{_ACCESS} verify layerSelector",
    ref=_fields("tag semver semverFilter digest"),
    **_TIMES,
)

_ARGO_SOURCE = _fields(
    "repoURL path chart targetRevision ref name tagPrefix",
    unread="plugin",
    directory=_fields("include exclude", "recurse disableExtensionFilter", "jsonnet"),
    helm=_fields(
        "releaseName values version namespace kubeVersion",
        "ignoreMissingValueFiles passCredentials skipCrds skipSchemaValidation skipTests",
        valueFiles=_TEXTS,
        valuesObject=_MAP,
        apiVersions=_TEXTS,
        parameters=_list(_fields("name value", "forceString")),
        fileParameters=_list(_fields("name path")),
    ),
    kustomize=_fields(
        "namespace namePrefix nameSuffix version kubeVersion",
        "commonAnnotationsEnvsubst forceCommonAnnotations forceCommonLabels ignoreMissingComponents "
        "labelIncludeTemplates labelWithoutSelector",
        "replicas apiVersions",
        images=_TEXTS,
        components=_TEXTS,
        commonLabels=_TEXT_MAP,
        commonAnnotations=_TEXT_MAP,
        patches=_list(_fields("patch path", unread="options", target=_TARGET)),
    ),
)
_APPLICATION = _fields(
    "project",
    unread="ignoreDifferences info revisionHistoryLimit sourceHydrator",
    source=_ARGO_SOURCE,
    sources=_list(_ARGO_SOURCE),
    destination=_fields("server name namespace"),
    syncPolicy=_fields(
        unread="retry",
        automated=_fields(switches="enabled prune selfHeal allowEmpty"),
        syncOptions=_TEXTS,
        managedNamespaceMetadata=_LABELLING,
    ),
)
_SELECTOR = _fields(unread="matchExpressions", matchLabels=_TEXT_MAP)
_PATHS = _list(_fields("path", "exclude"))
_INNER_GENERATOR = _fields(
    unread="matrix merge clusterDecisionResource plugin pullRequest scmProvider",
    selector=_SELECTOR,
    list=_fields("elementsYaml", unread="template", elements=_list({})),
    clusters=_fields(switches="flatList", unread="template", selector=_SELECTOR, values=_TEXT_MAP),
    git=_fields(
        "repoURL revision pathParamPrefix",
        unread="template requeueAfterSeconds",
        directories=_PATHS,
        files=_PATHS,
        values=_TEXT_MAP,
    ),
)
_COMBINATIONS = {
    "matrix": _fields(unread="template", generators=_list(_INNER_GENERATOR)),
    "merge": _fields(unread="template", generators=_list(_INNER_GENERATOR), mergeKeys=_TEXTS),
}
_APPLICATION_SET = _fields(
    "templatePatch",
    "goTemplate applyNestedSelectors",
    "ignoreApplicationDifferences preservedFields strategy",
    goTemplateOptions=_TEXTS,
    generators=_list(_fields(**_INNER_GENERATOR["properties"] | _COMBINATIONS)),
    syncPolicy=_fields("applicationsSync", "preserveResourcesOnDeletion"),
    template=_fields(
        metadata=_fields("name namespace", finalizers=_TEXTS, **_LABELLING["properties"]), spec=_APPLICATION
    ),
)

SPECS = {
    (FLUX_KUSTOMIZE, "Kustomization"): _KUSTOMIZATION,
    (FLUX_HELM, "HelmRelease"): _HELM_RELEASE,
    (FLUX_SOURCES, "GitRepository"): _GIT_REPOSITORY,
    (FLUX_SOURCES, "OCIRepository"): _OCI_REPOSITORY,
    (FLUX_SOURCES, "HelmChart"): _HELM_CHART,
    (FLUX_SOURCES, "HelmRepository"): _fields(f"{_SOURCE} type", "suspend insecure passCredentials", _ACCESS, **_TIMES),
    (ARGO, "Application"): _APPLICATION,
    (ARGO, "ApplicationSet"): _APPLICATION_SET,
}


@cache
def gitops_schema(group: str, kind: str) -> Schema | None:
    if spec := SPECS.get((group, kind)):
        return Schema(with_metadata(_fields(unread="status operation", spec=spec)), "partial")
    return None
