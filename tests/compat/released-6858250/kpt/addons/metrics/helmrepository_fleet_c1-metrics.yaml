apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: c1-metrics
  namespace: fleet
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
    krmkit.dev/lock: sha256-df1bebc783db5ab9
spec:
  interval: 1h
  url: https://charts.example.com
