apiVersion: v1
kind: ConfigMap
metadata:
  name: kube-router-cfg
  namespace: kube-system
data:
  kubeconfig: |
    kind: Config
    clusterCIDR: "%CLUSTERCIDR%"
    clusters:
    - name: this
      cluster:
        server: %APISERVER%
---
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
      initContainers:
      - name: copy-kubeconfig
        image: docker.io/cloudnativelabs/kube-router
        command: [sh, -c, cp /settings/kubeconfig /host]
        volumeMounts:
        - {name: settings, mountPath: /settings}
      volumes:
      - name: settings
        configMap:
          name: kube-router-cfg
