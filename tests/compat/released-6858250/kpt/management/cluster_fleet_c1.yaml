apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: c1, namespace: fleet, labels: {app.kubernetes.io/managed-by: krmkit}, annotations: {krmkit.dev/generated-by: PlanAddons/addons}}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.32.0.0/16]}
    services: {cidrBlocks: [10.132.0.0/16]}
