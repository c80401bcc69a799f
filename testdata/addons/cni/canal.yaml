apiVersion: v1
kind: ConfigMap
metadata:
  name: canal-config
  namespace: kube-system
data:
  cni_network_config: |-
    {"name": "pods", "plugins": [{"type": "calico", "ipam": {"type": "host-local", "subnet": "usePodCidr"}}]}
  net-conf.json: |
    {
      "Network": "10.244.0.0/16",
      "Backend": {
        "Type": "vxlan"
      }
    }
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: canal, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: canal}
  template:
    metadata:
      labels: {app: canal}
    spec:
      initContainers:
      - name: install
        image: quay.io/calico/cni:v3
        env:
        - name: CNI_NETWORK_CONFIG
          valueFrom:
            configMapKeyRef:
              name: canal-config
              key: cni_network_config
      containers:
      - name: policy
        image: quay.io/calico/node:v3
        env:
        - {name: CALICO_NETWORKING_BACKEND, value: none}
      - name: overlay
        image: docker.io/flannel/flannel:v0
        volumeMounts:
        - {name: settings, mountPath: /etc/kube-flannel}
      volumes:
      - name: settings
        configMap:
          name: canal-config
