apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: c1-dns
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
    repoURL: https://git.example.com/fleet.git
    targetRevision: HEAD
    path: out/addons/dns
  destination:
    name: c1
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
    - ServerSideApply=true
    retry:
      limit: 10
      backoff:
        duration: 10s
        factor: 2
        maxDuration: 3m
