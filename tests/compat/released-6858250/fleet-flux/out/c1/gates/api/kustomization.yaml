apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
metadata:
  name: gates-api
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
  labels:
    app.kubernetes.io/managed-by: krmkit
resources:
- configmap_fleet_c1-gate-api.yaml
