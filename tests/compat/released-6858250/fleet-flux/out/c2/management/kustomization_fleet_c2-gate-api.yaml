apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: c2-gate-api
  namespace: fleet
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
spec:
  interval: 10m
  retryInterval: 2m
  timeout: 30s
  sourceRef:
    kind: GitRepository
    name: fleet
  path: ./out/c2/gates/api
  prune: true
  deletionPolicy: Delete
  healthChecks:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: c2
    namespace: fleet
  healthCheckExprs:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    current: has(status.conditions) && status.conditions.exists(c, c.type == 'ControlPlaneInitialized' && c.status == 'True')
    failed: "!(has(status.conditions) && status.conditions.exists(c, c.type == 'ControlPlaneInitialized' && c.status == 'True'))"
  patches:
  - target:
      annotationSelector: krmkit.dev/lock
    patch: |
      - op: test
        path: /metadata/annotations/krmkit.dev~1lock
        value: sha256-4847843d35b837af
