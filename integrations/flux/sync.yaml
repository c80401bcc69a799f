# What Flux needs to apply the folder that render.yaml commits. Both objects are in the cluster's namespace,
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
  # With plan-addons, this must be ./rendered/c1/management.
  path: ./rendered/c1
  prune: true
  decryption:
    provider: sops
    secretRef:
      name: sops-age
