apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: database, namespace: flux-system}
spec:
  path: ./database
  interval: 10m
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: web, namespace: flux-system}
spec:
  path: ./web
  interval: 10m
  prune: true
  sourceRef: {kind: GitRepository, name: fleet}
  dependsOn: [{name: databse}, {name: platform}]
