apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels:
    tier: shop # set by the platform
    canary: "no"
spec:
  template:
    spec:
      containers:
      - name: web
    metadata:
      labels:
        tier: shop
        canary: "no"
  selector:
    matchLabels:
      tier: shop
      canary: "no"
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: web
  labels:
    tier: shop
    canary: "no"
spec:
  selector:
    matchLabels:
      tier: shop
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: notes
  annotations:
    config.kubernetes.io/local-config: "true"
