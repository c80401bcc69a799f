apiVersion: apps/v1
kind: Deployment
metadata: {name: hcloud, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: hcloud}
  template:
    metadata:
      labels: {app: hcloud}
    spec:
      containers:
      - name: manager
        image: docker.io/hetznercloud/hcloud-cloud-controller-manager:v1
        args:
        - --cloud-provider=hcloud
