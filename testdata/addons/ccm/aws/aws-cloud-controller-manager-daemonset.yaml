apiVersion: apps/v1
kind: DaemonSet
metadata: {name: aws, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: aws}
  template:
    metadata:
      labels: {app: aws}
    spec:
      containers:
      - name: manager
        image: registry.k8s.io/provider-aws/cloud-controller-manager:v1
        args:
        - --cloud-provider=aws
