apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
metadata:
  name: addons-dns
  annotations:
    krmkit.dev/generated-by: PlanAddons/addons
  labels:
    app.kubernetes.io/managed-by: krmkit
resources:
- service_kube-system_kube-dns.yaml
