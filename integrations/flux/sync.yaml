# What Flux needs to apply the folder that render.yaml commits. With plan-addons, use plan-sync.yaml.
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
  path: ./rendered/c1
  prune: true
  decryption:
    provider: sops
    secretRef:
      name: sops-age
  # Fails the build of a plan's whole output, which would put the workload cluster's addons on this cluster.
  patches:
  - target: {annotationSelector: krmkit.dev/lock}
    patch: |
      - {op: remove, path: /this-is-a-plan-so-use-plan-sync.yaml}
