# [warning] PlanAddons/addons spec.upgradingFrom: the cluster is not applied until cni can run on it, so a new one would wait for ever; remove this once the upgrade is over, and never create a cluster with it (config.yaml:26)
# [info] PlanAddons/addons spec.addons[1].upgrade: Cluster API 1.11 reports an upgrade late for a topology with no workers, so upgrade: after can start early there; 1.12 and later do not (config.yaml:24)
# [warning] PlanAddons/addons spec.backend: the waves wait only if Argo CD has the health checks in the folder argocd, which are new or have changed; write that folder without --strict and merge their keys into argocd-cm, or add argocd-cm to the manifests (config.yaml:6)
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: c1
  namespace: fleet
  annotations:
    krmkit.dev/consumed-by: PlanAddons/addons
    config.kubernetes.io/local-config: "true"
spec:
  topology:
    classRef:
      name: standard
    version: v1.34.1
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cni
  namespace: kube-system
  labels:
    addon: cni
  annotations:
    krmkit.dev/consumed-by: PlanAddons/addons/cni
    config.kubernetes.io/local-config: "true"
data:
  release: 1.0.0
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: c1-cluster
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "2000"
    argocd.argoproj.io/compare-options: ServerSideDiff=true,IncludeMutationWebhook=true
    krmkit.dev/await: healthy
    krmkit.dev/generated-by: PlanAddons/addons
    argocd.argoproj.io/sync-options: Prune=false
  finalizers:
  - resources-finalizer.argocd.argoproj.io/background
  labels:
    app.kubernetes.io/managed-by: krmkit
spec:
  project: default
  source:
    repoURL: https://git.example.com/fleet.git
    targetRevision: HEAD
    path: rendered/c1/cluster
    kustomize:
      patches:
      - target:
          annotationSelector: krmkit.dev/lock
        patch: |
          - op: test
            path: /metadata/annotations/krmkit.dev~1lock
            value: sha256-f3dfc430478b3b33
  destination:
    server: https://kubernetes.default.svc
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
    - ServerSideApply=true
    - PrunePropagationPolicy=background
    retry:
      limit: 10
      backoff:
        duration: 10s
        factor: 2
        maxDuration: 3m
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: c1-cni
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "1000"
    argocd.argoproj.io/compare-options: ServerSideDiff=true,IncludeMutationWebhook=true
    krmkit.dev/await: healthy
    krmkit.dev/generated-by: PlanAddons/addons
  labels:
    app.kubernetes.io/managed-by: krmkit
spec:
  project: default
  source:
    repoURL: https://git.example.com/fleet.git
    targetRevision: HEAD
    path: rendered/c1/addons/cni
    kustomize:
      patches:
      - target:
          annotationSelector: krmkit.dev/lock
        patch: |
          - op: test
            path: /metadata/annotations/krmkit.dev~1lock
            value: sha256-ddd23971c90ebc64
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
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: c1-dns
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "3001"
    argocd.argoproj.io/compare-options: ServerSideDiff=true,IncludeMutationWebhook=true
    krmkit.dev/await: nothing
    krmkit.dev/generated-by: PlanAddons/addons
  finalizers:
  - resources-finalizer.argocd.argoproj.io
  labels:
    app.kubernetes.io/managed-by: krmkit
spec:
  project: default
  source:
    repoURL: https://charts.example.com
    chart: dns
    targetRevision: 1.0.0
    helm:
      releaseName: dns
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
