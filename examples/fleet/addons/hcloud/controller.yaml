# A short stand-in for the provider's own manifest, which can be put here unchanged.
apiVersion: v1
kind: ServiceAccount
metadata: {name: cloud-controller-manager, namespace: kube-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hcloud-cloud-controller-manager, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: cloud-controller-manager}
  template:
    metadata:
      labels: {app: cloud-controller-manager}
    spec:
      serviceAccountName: cloud-controller-manager
      hostNetwork: true
      tolerations:
      - operator: Exists
      containers:
      - name: manager
        image: docker.io/hetznercloud/hcloud-cloud-controller-manager:v1.28.0
        args:
        - --cloud-provider=hcloud
        - --cluster-cidr=10.244.0.0/16
        envFrom:
        - secretRef: {name: hcloud}
