apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: cilium
  namespace: kube-system
  annotations: {krmkit.dev/inject-cidrs: skip}
spec:
  interval: 1h
  chart:
    spec: {chart: cilium, version: 1.19.4, sourceRef: {kind: HelmRepository, name: cilium}}
  values:
    k8sServiceHost: 192.168.1.10
    k8sServicePort: 6443
    ipam:
      operator:
        clusterPoolIPv4PodCIDRList:
        - 10.244.0.0/16  # copied from a tutorial
