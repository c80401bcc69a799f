"""What Kubernetes objects mean: containers and their flags, references, label selectors and names."""

# The API groups of the tools that build and deliver objects. They are here, so that they cost no import.
API_GROUP = "krmkit.dev"
FLUX_KUSTOMIZE = "kustomize.toolkit.fluxcd.io"
FLUX_HELM = "helm.toolkit.fluxcd.io"
FLUX_SOURCES = "source.toolkit.fluxcd.io"
FLUX_SOURCE_KINDS = ("GitRepository", "OCIRepository", "HelmRepository", "Bucket", "HelmChart", "ExternalArtifact")
ARGO = "argoproj.io"
KUSTOMIZE = "kustomize.config.k8s.io"
CLUSTER_API = "cluster.x-k8s.io"
CLUSTER_API_ADDONS = "addons.cluster.x-k8s.io"
CLUSTER_API_CONTROL_PLANES = "controlplane.cluster.x-k8s.io"
# How every group of Flux and of Argo CD ends.
GITOPS_SUFFIXES = ("fluxcd.io", ARGO)
# What these fields of a Flux object's spec name is on the cluster that it deploys to.
FOR_WORKLOAD_CLUSTER = ("values", "patches", "postRenderers", "healthChecks")
# What `flux bootstrap` and a FluxInstance call the source and the Kustomization that they make.
FLUX_BOOTSTRAP = "flux-system"
# The API group of each kind that wraps a Helm release.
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
# The group and kind of other tools' kustomize generators that decrypt SOPS files.
FOREIGN_GENERATORS = (("viaduct.ai", "ksops"), ("goabout.com", "SopsSecretGenerator"))
