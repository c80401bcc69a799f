apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
metadata:
  name: addons-metrics
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
  labels:
    app.kubernetes.io/managed-by: krmkit
resources:
- helmrepository_fleet_c1-metrics.yaml
- helmrelease_fleet_c1-metrics.yaml
