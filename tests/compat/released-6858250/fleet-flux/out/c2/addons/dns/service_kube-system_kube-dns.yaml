apiVersion: v1
kind: Service
metadata:
  name: kube-dns
  namespace: kube-system
  labels: {addon: dns, app.kubernetes.io/managed-by: krmkit}
  annotations:
    krmkit.dev/lock: sha256-f98f3714c3e861e0
    krmkit.dev/generated-by: PlanAddons/addons
spec:
  clusterIP: 10.133.0.10
  selector: {k8s-app: kube-dns}
  ports: [{name: dns, port: 53, protocol: UDP}]
