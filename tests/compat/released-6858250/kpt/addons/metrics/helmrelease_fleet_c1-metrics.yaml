apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: c1-metrics
  namespace: fleet
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
spec:
  interval: 10m
  kubeConfig:
    secretRef:
      name: c1-kubeconfig
      key: value
  chart:
    spec:
      chart: metrics
      version: 3.12.2
      sourceRef:
        kind: HelmRepository
        name: c1-metrics
  releaseName: metrics
  targetNamespace: kube-system
  storageNamespace: kube-system
  install:
    createNamespace: true
    remediation:
      retries: -1
  upgrade:
    crds: CreateReplace
  timeout: 15m
