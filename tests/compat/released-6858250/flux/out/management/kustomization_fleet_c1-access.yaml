apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: c1-access
  namespace: fleet
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
spec:
  interval: 10m
  retryInterval: 30s
  timeout: 5m
  sourceRef:
    kind: GitRepository
    name: fleet
  path: ./out/addons/access
  prune: true
  deletionPolicy: Orphan
  wait: true
  kubeConfig:
    secretRef:
      name: c1-kubeconfig
      key: value
  dependsOn:
  - name: c1-gate-api
  patches:
  - target:
      annotationSelector: krmkit.dev/lock
    patch: |
      - op: test
        path: /metadata/annotations/krmkit.dev~1lock
        value: sha256-edaf4630a6939ecf
