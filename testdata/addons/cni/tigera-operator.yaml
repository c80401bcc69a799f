apiVersion: apps/v1
kind: Deployment
metadata: {name: tigera-operator, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: tigera-operator}
  template:
    metadata:
      labels: {app: tigera-operator}
    spec:
      hostNetwork: true
      containers:
      - name: operator
        image: quay.io/tigera/operator:v1
