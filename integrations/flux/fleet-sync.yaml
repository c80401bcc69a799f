# What Flux needs to apply a fleet's rendered folder. It stays the same as clusters come and go.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: fleet
  namespace: fleet
spec:
  interval: 1m
  url: https://git.example.com/platform/fleet.git
  ref:
    branch: main
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: fleet.shared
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
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: fleet.clusters
  namespace: fleet
spec:
  interval: 10m
  sourceRef: {kind: GitRepository, name: fleet}
  # A Kustomization for each cluster.
  path: ./rendered/_sync
  prune: true
  deletionPolicy: Orphan
  # Remove this, and the object above, if the render writes no _shared.
  dependsOn:
  - name: fleet.shared
