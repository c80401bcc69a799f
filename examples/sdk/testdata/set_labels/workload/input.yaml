apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels:
    tier: old # set by the platform
spec:
  template:
    spec:
      containers:
      - name: web
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: web
spec:
  selector:
    matchLabels:
      tier: old
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: notes
  annotations:
    config.kubernetes.io/local-config: "true"
