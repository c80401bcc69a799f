apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kindnet, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: kindnet}
  template:
    metadata:
      labels: {app: kindnet}
    spec:
      containers:
      - name: kindnet
        image: docker.io/kindest/kindnetd:v1
        env:
        - name: POD_SUBNET
          value: '${POD_CIDR}'
