apiVersion: v1
kind: ConfigMap
metadata:
  name: kube-flannel-cfg
  namespace: kube-system
data:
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
metadata: {name: flannel, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: flannel}
  template:
    metadata:
      labels: {app: flannel}
    spec:
      containers:
      - name: overlay
        image: ghcr.io/flannel-io/flannel:v0
        volumeMounts:
        - {name: settings, mountPath: /etc/kube-flannel}
      volumes:
      - name: settings
        configMap:
          name: kube-flannel-cfg
