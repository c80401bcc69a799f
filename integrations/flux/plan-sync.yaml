# In place of sync.yaml, for a cluster with plan-addons. Both objects are in the cluster's namespace,
# where the Kustomizations of a plan look for their source and their keys.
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
  name: c1
  namespace: fleet
spec:
  interval: 10m
  sourceRef:
    kind: GitRepository
    name: fleet
  # The objects there apply the other folders, each to its own cluster.
  path: ./rendered/c1/management
  prune: true
  decryption:
    provider: sops
    secretRef:
      name: sops-age
