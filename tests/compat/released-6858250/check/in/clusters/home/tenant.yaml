apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: tenant, namespace: flux-system}
spec: {url: https://git.example.com/tenant.git, interval: 10m}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: tenant, namespace: flux-system}
spec: {path: ./, interval: 10m, prune: true, sourceRef: {kind: GitRepository, name: tenant}}
