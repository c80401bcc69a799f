# [info] PlanAddons/addons spec.source: Flux looks for the GitRepository fleet in the namespace fleet; if it is elsewhere, set source.namespace (config.yaml:8)
# [warning] PlanAddons/addons spec.upgradingFrom: the cluster is not applied until cni can run on it, so a new one would wait for ever; remove this once the upgrade is over, and never create a cluster with it (config.yaml:23)
# [info] PlanAddons/addons spec.addons[1].upgrade: Cluster API 1.11 reports an upgrade late for a topology with no workers, so upgrade: after can start early there; 1.12 and later do not (config.yaml:22)
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: c1
  namespace: fleet
  annotations:
    krmkit.dev/consumed-by: PlanAddons/addons
    config.kubernetes.io/local-config: "true"
spec:
  topology:
    classRef:
      name: standard
    version: v1.34.1
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cni
  namespace: kube-system
  labels:
    addon: cni
  annotations:
    krmkit.dev/consumed-by: PlanAddons/addons/cni
    config.kubernetes.io/local-config: "true"
data:
  release: 1.0.0
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: dns
  namespace: kube-system
  labels:
    addon: dns
  annotations:
    krmkit.dev/consumed-by: PlanAddons/addons/dns
    config.kubernetes.io/local-config: "true"
data:
  release: 1.0.0
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: c1-cluster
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
  path: ./rendered/c1/cluster
  prune: true
  deletionPolicy: Orphan
  dependsOn:
  - name: c1-cni
  patches:
  - target:
      annotationSelector: krmkit.dev/lock
    patch: |
      - op: test
        path: /metadata/annotations/krmkit.dev~1lock
        value: sha256-4dff03f6434ef99d
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: c1-gate-api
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
  path: ./rendered/c1/gates/api
  prune: true
  deletionPolicy: Delete
  healthChecks:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: c1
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
        value: sha256-d0f49f71b5f2e79c
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: c1-gate-version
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
  path: ./rendered/c1/gates/version
  prune: true
  deletionPolicy: Delete
  healthChecks:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: c1
    namespace: fleet
  healthCheckExprs:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    current: "has(status.controlPlane) && has(status.controlPlane.versions) ? size(status.controlPlane.versions) > 0 && status.controlPlane.versions.all(v, v.version.matches('^v?1[.]34([.]1([-+.].*)?)?$') && !v.version.matches('-(alpha|beta|rc)[.]')) : has(status.conditions) && status.conditions.exists(c, c.type == 'TopologyReconciled' && c.status == 'True' && has(c.observedGeneration) && c.observedGeneration == metadata.generation) && spec.topology.version == 'v1.34.1' && (!has(status.controlPlane) || !has(status.controlPlane.replicas) || has(status.controlPlane.upToDateReplicas) && status.controlPlane.upToDateReplicas == status.controlPlane.replicas)"
    failed: "!(has(status.controlPlane) && has(status.controlPlane.versions) ? size(status.controlPlane.versions) > 0 && status.controlPlane.versions.all(v, v.version.matches('^v?1[.]34([.]1([-+.].*)?)?$') && !v.version.matches('-(alpha|beta|rc)[.]')) : has(status.conditions) && status.conditions.exists(c, c.type == 'TopologyReconciled' && c.status == 'True' && has(c.observedGeneration) && c.observedGeneration == metadata.generation) && spec.topology.version == 'v1.34.1' && (!has(status.controlPlane) || !has(status.controlPlane.replicas) || has(status.controlPlane.upToDateReplicas) && status.controlPlane.upToDateReplicas == status.controlPlane.replicas))"
  patches:
  - target:
      annotationSelector: krmkit.dev/lock
    patch: |
      - op: test
        path: /metadata/annotations/krmkit.dev~1lock
        value: sha256-6a50d895e3b54e7c
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: c1-cni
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
  path: ./rendered/c1/addons/cni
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
        value: sha256-5edee4b593685552
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: c1-dns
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
  path: ./rendered/c1/addons/dns
  prune: true
  deletionPolicy: Orphan
  wait: true
  kubeConfig:
    secretRef:
      name: c1-kubeconfig
      key: value
  dependsOn:
  - name: c1-gate-api
  - name: c1-gate-version
  - name: c1-cni
  patches:
  - target:
      annotationSelector: krmkit.dev/lock
    patch: |
      - op: test
        path: /metadata/annotations/krmkit.dev~1lock
        value: sha256-a0953d1ffd1ab765
