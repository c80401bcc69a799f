apiVersion: apps/v1
kind: DaemonSet
metadata: {name: azure-node, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: azure-node}
  template:
    metadata:
      labels: {app: azure-node}
    spec:
      containers:
      - name: manager
        image: mcr.microsoft.com/oss/kubernetes/azure-cloud-node-manager:v1
        args:
        - --v=2
