apiVersion: v1
kind: ConfigMap
metadata:
  name: c2-gate-api
  namespace: fleet
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
    krmkit.dev/lock: sha256-4847843d35b837af
