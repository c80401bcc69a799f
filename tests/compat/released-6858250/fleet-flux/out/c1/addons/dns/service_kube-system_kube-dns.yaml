apiVersion: v1
kind: Service
metadata:
  name: kube-dns
  namespace: kube-system
  labels: {addon: dns, app.kubernetes.io/managed-by: krmkit}
  annotations:
    krmkit.dev/lock: sha256-b98df0c477345f79
    krmkit.dev/generated-by: PlanAddons/addons
spec:
  clusterIP: 10.132.0.10
  selector: {k8s-app: kube-dns}
  ports: [{name: dns, port: 53, protocol: UDP}]
