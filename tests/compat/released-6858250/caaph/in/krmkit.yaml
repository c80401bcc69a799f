---
apiVersion: krmkit.dev/v1
kind: PlanAddons
metadata:
  name: addons
  annotations: {config.kubernetes.io/local-config: "true"}
spec:
  backend: caaph
  addons:
  - {name: metrics, chart: {repository: "https://charts.example.com", name: metrics, version: 3.12.2, namespace: kube-system}}
