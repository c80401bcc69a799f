apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: c1, namespace: fleet}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.32.0.0/16]}
    services: {cidrBlocks: [10.132.0.0/16]}
