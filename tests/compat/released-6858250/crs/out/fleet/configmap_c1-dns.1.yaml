apiVersion: v1
kind: ConfigMap
metadata:
  name: c1-dns.1
  namespace: fleet
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
    krmkit.dev/generated-by: PlanAddons/addons
  labels:
    app.kubernetes.io/managed-by: krmkit
data:
  resources.yaml: |
    ---
    apiVersion: v1
    kind: Service
    metadata:
      name: kube-dns
      namespace: kube-system
      labels: {addon: dns}
    spec:
      clusterIP: 10.132.0.10
      selector: {k8s-app: kube-dns}
      ports: [{name: dns, port: 53, protocol: UDP}]
