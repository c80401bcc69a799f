apiVersion: v1
kind: ConfigMap
metadata:
  name: cilium-config
  namespace: kube-system
data:
  routing-mode: "native"
  kube-proxy-replacement: "true"
  enable-ipv4: "true"
  enable-ipv6: "true"
  ipv4-native-routing-cidr: 10.0.0.0/8
  ipv6-native-routing-cidr: fd00::/104
  ipam: "cluster-pool"
  cluster-pool-ipv4-cidr: "10.0.0.0/8"
  cluster-pool-ipv4-mask-size: "24"
  cluster-pool-ipv6-cidr: "fd00::/104"
  cluster-pool-ipv6-mask-size: "120"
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
        - name: KUBERNETES_SERVICE_HOST
          value: 192.0.2.1
        - name: KUBERNETES_SERVICE_PORT
          value: "6443"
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
        - name: KUBERNETES_SERVICE_HOST
          value: 192.0.2.1
        - name: KUBERNETES_SERVICE_PORT
          value: "6443"
        volumeMounts:
        - {name: settings, mountPath: /settings}
      volumes:
      - name: settings
        configMap:
          name: cilium-config
