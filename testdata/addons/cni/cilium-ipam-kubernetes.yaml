apiVersion: v1
kind: ConfigMap
metadata:
  name: cilium-config
  namespace: kube-system
data:
  enable-ipv4: "true"
  enable-ipv6: "false"
  ipam: "kubernetes"
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: cilium, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: cilium}
  template:
    metadata:
      labels: {app: cilium}
    spec:
      containers:
      - name: agent
        image: quay.io/cilium/cilium:v1
        command: [cilium-agent]
        env:
        # The pod's only reference to its settings.
        - name: IPAM
          valueFrom:
            configMapKeyRef:
              name: cilium-config
              key: ipam
        - name: CILIUM_K8S_NAMESPACE
          value: kube-system
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cilium-operator, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: cilium-operator}
  template:
    metadata:
      labels: {app: cilium-operator}
    spec:
      containers:
      - name: operator
        image: quay.io/cilium/operator-generic:v1
        env:
        - name: CILIUM_K8S_NAMESPACE
          value: kube-system
        volumeMounts:
        - {name: settings, mountPath: /settings}
      volumes:
      - name: settings
        configMap:
          name: cilium-config
