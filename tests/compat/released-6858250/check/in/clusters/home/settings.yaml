apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: flux-system}
data:
  CLUSTER_DNS: 10.96.0.10
