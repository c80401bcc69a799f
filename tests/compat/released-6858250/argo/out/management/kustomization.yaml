apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
metadata:
  name: management
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
  labels:
    app.kubernetes.io/managed-by: krmkit
resources:
- cluster_fleet_c1.yaml
- application_argocd_c1-dns.yaml
- application_argocd_c1-access.yaml
- application_argocd_c1-metrics.yaml
