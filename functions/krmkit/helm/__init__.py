"""A Helm release, its chart and its effective values, whatever object wraps it."""

from krmkit.kube import ARGO, CLUSTER_API_ADDONS, FLUX_HELM, KUSTOMIZE

# The API group of each kind that wraps a release. Only this is imported for a list that holds none.
RELEASE_KINDS = {
    "HelmRelease": FLUX_HELM,
    "Application": ARGO,
    "ApplicationSet": ARGO,
    "HelmChartProxy": CLUSTER_API_ADDONS,
    "HelmChart": "helm.cattle.io",
    "HelmChartConfig": "helm.cattle.io",
    # A kustomization may leave out its kind and its API version.
    "Kustomization": KUSTOMIZE,
    "": "",
}
