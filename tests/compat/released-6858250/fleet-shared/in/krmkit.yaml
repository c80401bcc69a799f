---
apiVersion: krmkit.dev/v1
kind: PlanAddons
metadata:
  name: addons
  annotations: {config.kubernetes.io/local-config: "true"}
spec:
  backend: flux
  source: {name: fleet, path: "out/{cluster}"}
  addons:
  - {name: dns, select: {labels: {addon: dns}}}
