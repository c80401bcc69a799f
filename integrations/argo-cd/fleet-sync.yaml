# What Argo CD needs to apply a fleet's rendered folder. It stays the same as clusters come and go.
# Neither Application has a finalizer, so deleting one deletes nothing else.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: fleet.shared
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/fleet.git
    targetRevision: main
    path: rendered/_shared/management
  destination: {server: "https://kubernetes.default.svc"}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: fleet.clusters
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/fleet.git
    targetRevision: main
    # A parent Application for each cluster.
    path: rendered/_sync
  destination: {server: "https://kubernetes.default.svc"}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
