# A short stand-in for the provider's own manifest, which can be put here unchanged.
apiVersion: v1
kind: ServiceAccount
metadata: {name: cloud-controller-manager, namespace: kube-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: vsphere-cloud-controller-manager, namespace: kube-system}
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
        image: registry.k8s.io/cloud-pv-vsphere/cloud-provider-vsphere:v1.33.0
        args:
        - --cloud-provider=vsphere
        envFrom:
        - secretRef: {name: vsphere}
