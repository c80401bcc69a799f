apiVersion: v1
kind: ConfigMap
metadata:
  name: c1-gate-api
  namespace: fleet
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
    krmkit.dev/lock: sha256-93bda45d4caa4cac
