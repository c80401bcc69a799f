apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: c2, namespace: fleet}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.33.0.0/16]}
    services: {cidrBlocks: [10.133.0.0/16]}
