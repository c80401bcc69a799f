"""A Helm release, its chart and its effective values, whatever object wraps it."""

# The API group of each kind that wraps a release. Only this is imported for a list that holds none.
RELEASE_KINDS = {
    "HelmRelease": "helm.toolkit.fluxcd.io",
    "Application": "argoproj.io",
    "ApplicationSet": "argoproj.io",
    "HelmChartProxy": "addons.cluster.x-k8s.io",
    "HelmChart": "helm.cattle.io",
    "HelmChartConfig": "helm.cattle.io",
    # A kustomization may leave out its kind and its API version.
    "Kustomization": "kustomize.config.k8s.io",
    "": "",
}
