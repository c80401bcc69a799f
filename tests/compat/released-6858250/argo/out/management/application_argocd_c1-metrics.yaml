apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: c1-metrics
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "3000"
    argocd.argoproj.io/compare-options: ServerSideDiff=true,IncludeMutationWebhook=true
    krmkit.dev/await: nothing
    krmkit.dev/generated-by: PlanAddons/addons
  labels:
    app.kubernetes.io/managed-by: krmkit
spec:
  project: default
  source:
    repoURL: https://charts.example.com
    chart: metrics
    targetRevision: 3.12.2
    helm:
      releaseName: metrics
  destination:
    name: c1
    namespace: kube-system
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
    - ServerSideApply=true
    - CreateNamespace=true
    retry:
      limit: 10
      backoff:
        duration: 10s
        factor: 2
        maxDuration: 3m
