apiVersion: krmkit.dev/v1
kind: PlanAddons
metadata:
  name: addons
  annotations: {config.kubernetes.io/local-config: "true"}
spec:
  backend: flux
  source: {name: fleet, path: c1}
  addons:
  - {name: dns, select: {labels: {addon: dns}}}
  - {name: access, select: {group: rbac.authorization.k8s.io}}
  - {name: metrics, chart: {repository: "https://charts.example.com", name: metrics, version: 3.12.2, namespace: kube-system}}
