apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
metadata:
  name: management
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
  labels:
    app.kubernetes.io/managed-by: krmkit
resources:
- namespace_fleet.yaml
