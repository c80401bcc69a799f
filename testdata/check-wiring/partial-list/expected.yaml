# [warning] Kustomization/flux-system/web spec.dependsOn[0].name: nothing that was read makes Kustomization/flux-system/databse; did you mean database? (input.yaml:18)
---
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
