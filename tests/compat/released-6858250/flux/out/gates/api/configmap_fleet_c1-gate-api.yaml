apiVersion: v1
kind: ConfigMap
metadata:
  name: c1-gate-api
  namespace: fleet
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
    krmkit.dev/lock: sha256-e6f67bb07fe8c4e2
