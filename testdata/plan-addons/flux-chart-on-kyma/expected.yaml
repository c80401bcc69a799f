# [warning] PlanAddons/addons spec.flux.version: before Flux 2.7, a slow rollout of dns is unsafe: on a timeout an upgrade or a CNI's install stalls, and any other install is uninstalled; set flux.version to "2.7" if you run that or later, or else to the one that you run, with a flux.helmRelease.timeout that no rollout exceeds (config.yaml:6)
# [info] PlanAddons/addons spec.source: Flux looks for the GitRepository fleet in the namespace kcp-system; if it is elsewhere, set source.namespace (config.yaml:8)
---
apiVersion: infrastructuremanager.kyma-project.io/v1
kind: Runtime
metadata:
  name: r1
  namespace: kcp-system
  annotations:
    krmkit.dev/consumed-by: PlanAddons/addons
    config.kubernetes.io/local-config: "true"
spec:
  shoot:
    name: shoot-1
    kubernetes:
      version: 1.34.1
---
apiVersion: infrastructuremanager.kyma-project.io/v1
kind: GardenerCluster
metadata:
  name: r1
  namespace: kcp-system
  annotations:
    krmkit.dev/consumed-by: PlanAddons/addons
    config.kubernetes.io/local-config: "true"
spec:
  shoot:
    name: shoot-1
  kubeconfig:
    secret:
      name: kubeconfig-r1
      namespace: kcp-system
      key: config
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: r1-dns
  namespace: kcp-system
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
    krmkit.dev/lock: sha256-553dc147e0d6ea50
spec:
  interval: 1h
  url: oci://registry.example.com/charts
  type: oci
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: r1-dns
  namespace: kcp-system
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
spec:
  interval: 10m
  kubeConfig:
    secretRef:
      name: kubeconfig-r1
      key: config
  chart:
    spec:
      chart: dns
      version: 1.0.0
      sourceRef:
        kind: HelmRepository
        name: r1-dns
  releaseName: dns
  targetNamespace: kube-system
  storageNamespace: kube-system
  install:
    createNamespace: true
    remediation:
      retries: -1
  upgrade:
    crds: CreateReplace
  timeout: 15m
  values:
    replicas: 2
