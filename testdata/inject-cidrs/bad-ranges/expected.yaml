# [error] Cluster/c1 spec.clusterNetwork.pods.cidrBlocks[0]: 192.168.5.0/16 has host bits set; use 192.168.0.0/16 (input.yaml:8)
# [error] Cluster/c1 spec.clusterNetwork.services.cidrBlocks: the template was not substituted; run `clusterctl generate` or envsubst first, or write the value, or set spec.services in the InjectCIDRs step (input.yaml:10)
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: c1
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [192.168.5.0/16]
    services:
      cidrBlocks: ${SERVICE_CIDR:=["10.128.0.0/12"]}
