apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: c1-metrics
  namespace: fleet
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
    krmkit.dev/lock: sha256-291ee59e696dce51
spec:
  interval: 1h
  url: https://charts.example.com
