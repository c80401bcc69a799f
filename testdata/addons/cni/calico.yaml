apiVersion: v1
kind: ConfigMap
metadata:
  name: calico-config
  namespace: kube-system
data:
  calico_backend: bird
  cni_network_config: |-
    {
      "name": "pods",
      "plugins": [
        {
          "type": "calico",
          "mtu": __CNI_MTU__,
          "ipam": {
            "type": "calico-ipam"
          }
        },
        {"type": "portmap"}
      ]
    }
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: calico-node, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: calico-node}
  template:
    metadata:
      labels: {app: calico-node}
    spec:
      initContainers:
      - name: install
        image: quay.io/calico/cni:v3
        env:
        - name: CNI_NETWORK_CONFIG
          valueFrom:
            configMapKeyRef:
              name: calico-config
              key: cni_network_config
      containers:
      - name: node
        image: quay.io/calico/node:v3
        env:
        - name: CALICO_NETWORKING_BACKEND
          valueFrom:
            configMapKeyRef:
              name: calico-config
              key: calico_backend
        - name: IP
          value: autodetect
        # A setting in a comment is none, and the comment stays.
        # - name: CALICO_IPV4POOL_CIDR
        #   value: 192.168.0.0/16
        - name: FELIX_IPV6SUPPORT
          value: "false"
