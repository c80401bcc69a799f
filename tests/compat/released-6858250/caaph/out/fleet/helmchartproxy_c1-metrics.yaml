apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: HelmChartProxy
metadata:
  name: c1-metrics
  namespace: fleet
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    krmkit.dev/generated-by: PlanAddons/addons
  labels:
    app.kubernetes.io/managed-by: krmkit
spec:
  clusterSelector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: c1
  repoURL: https://charts.example.com
  chartName: metrics
  version: 3.12.2
  releaseName: metrics
  namespace: kube-system
  options:
    install:
      createNamespace: true
