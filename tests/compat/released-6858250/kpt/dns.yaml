apiVersion: v1
kind: Service
metadata:
  name: kube-dns
  namespace: kube-system
  labels: {addon: dns}
  annotations:
    krmkit.dev/consumed-by: PlanAddons/addons/dns
    config.kubernetes.io/local-config: "true"
spec:
  clusterIP: 10.132.0.10
  selector: {k8s-app: kube-dns}
  ports: [{name: dns, port: 53, protocol: UDP}]
