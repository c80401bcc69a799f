apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: coredns, namespace: kube-system}
spec:
  interval: 1h
  chart:
    spec: {chart: coredns, version: 1.45.0, sourceRef: {kind: HelmRepository, name: coredns}}
  values:
    service:
      clusterIP: ${CLUSTER_DNS}
