apiVersion: apps/v1
kind: DaemonSet
metadata: {name: ip-masq-agent, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: ip-masq-agent}
  template:
    metadata:
      labels: {app: ip-masq-agent}
    spec:
      containers:
      - name: agent
        image: registry.k8s.io/networking/ip-masq-agent:v2
        volumeMounts:
        - {name: settings, mountPath: /etc/config}
      volumes:
      - name: settings
        configMap:
          name: ip-masq-agent
