apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-router, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: kube-router}
  template:
    metadata:
      labels: {app: kube-router}
    spec:
      containers:
      - name: router
        image: docker.io/cloudnativelabs/kube-router
        args:
        - --run-router=true
