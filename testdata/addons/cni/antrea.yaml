apiVersion: v1
kind: ConfigMap
metadata:
  name: antrea-config
  namespace: kube-system
data:
  antrea-agent.conf: |
    # Read only when the proxy is off.
    serviceCIDR: ""
    serviceCIDRv6: ""
    antreaProxy:
      enable: true
  antrea-controller.conf: |
    nodeIPAM:
      enableNodeIPAM: false
      clusterCIDRs:
      serviceCIDR: ""
      serviceCIDRv6: ""
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: antrea-agent, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: antrea-agent}
  template:
    metadata:
      labels: {app: antrea-agent}
      annotations:
        checksum/config: "0123456789abcdef"
    spec:
      containers:
      - name: agent
        image: "antrea/antrea-agent-ubuntu:v2"
        command: [antrea-agent]
        volumeMounts:
        - {name: settings, mountPath: /etc/antrea}
      volumes:
      - name: settings
        configMap:
          name: antrea-config
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: antrea-controller, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: antrea-controller}
  template:
    metadata:
      labels: {app: antrea-controller}
      annotations:
        checksum/config: "0123456789abcdef"
    spec:
      containers:
      - name: controller
        image: "antrea/antrea-controller-ubuntu:v2"
        command: [antrea-controller]
        volumeMounts:
        - {name: settings, mountPath: /etc/antrea}
      volumes:
      - name: settings
        configMap:
          name: antrea-config
