apiVersion: apps/v1
kind: DaemonSet
metadata: {name: openstack, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: openstack}
  template:
    metadata:
      labels: {app: openstack}
    spec:
      containers:
      - name: manager
        image: registry.k8s.io/provider-os/openstack-cloud-controller-manager:v1
        args:
        - --cloud-provider=openstack
