# What Flux needs to apply a fleet's rendered folder, beside the GitRepository of plan-sync.yaml.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shared
  namespace: fleet
spec:
  interval: 10m
  sourceRef: {kind: GitRepository, name: fleet}
  path: ./rendered/_shared/management
  prune: true
  # Deleting this must not delete the Namespace, and every cluster in it.
  deletionPolicy: Orphan
  decryption:
    provider: sops
    secretRef: {name: sops-age}
---
# One of these for each cluster.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: staging
  namespace: fleet
spec:
  interval: 10m
  sourceRef: {kind: GitRepository, name: fleet}
  path: ./rendered/staging/management
  prune: true
  dependsOn:
  - name: shared
  decryption:
    provider: sops
    secretRef: {name: sops-age}
