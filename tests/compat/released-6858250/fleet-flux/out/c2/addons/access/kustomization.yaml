apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
metadata:
  name: addons-access
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
  labels:
    app.kubernetes.io/managed-by: krmkit
resources:
- clusterrolebinding_admins-cluster-admin-3b2a092e8d.yaml
- clusterrolebinding_admins-view-140b0eced0.yaml
