apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
metadata:
  name: management
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
  labels:
    app.kubernetes.io/managed-by: krmkit
resources:
- cluster_fleet_c2.yaml
- kustomization_fleet_c2-gate-api.yaml
- kustomization_fleet_c2-dns.yaml
