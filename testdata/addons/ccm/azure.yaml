apiVersion: apps/v1
kind: Deployment
metadata: {name: azure, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: azure}
  template:
    metadata:
      labels: {app: azure}
    spec:
      containers:
      - name: manager
        image: mcr.microsoft.com/oss/kubernetes/azure-cloud-controller-manager:v1
        args:
        - --cloud-provider=azure
        - "--cluster-cidr=10.244.0.0/16"
