apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: c1
  namespace: fleet
spec:
  topology:
    classRef:
      name: standard
    version: v1.34.1
---
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: HelmChartProxy
metadata:
  name: c1-dns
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
  chartName: dns
  version: 1.0.0
  releaseName: dns
  namespace: kube-system
  options:
    install:
      createNamespace: true
  valuesTemplate: |
    alert: '{{"{{"}} .pod }} is down'
