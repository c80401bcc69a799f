apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: c2-dns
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
  path: ./out/c2/addons/dns
  prune: true
  deletionPolicy: Orphan
  wait: true
  kubeConfig:
    secretRef:
      name: c2-kubeconfig
      key: value
  dependsOn:
  - name: c2-gate-api
  patches:
  - target:
      annotationSelector: krmkit.dev/lock
    patch: |
      - op: test
        path: /metadata/annotations/krmkit.dev~1lock
        value: sha256-f98f3714c3e861e0
