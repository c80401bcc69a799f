apiVersion: v1
kind: ConfigMap
metadata:
  name: node-local-dns
  namespace: kube-system
data:
  Corefile: |
    __PILLAR__DNS__DOMAIN__:53 {
        bind __PILLAR__LOCAL__DNS__ __PILLAR__DNS__SERVER__
        health __PILLAR__LOCAL__DNS__:8080
        forward . __PILLAR__CLUSTER__DNS__ {
            force_tcp
        }
    }
    in-addr.arpa:53 {
        bind __PILLAR__LOCAL__DNS__ __PILLAR__DNS__SERVER__
        forward . __PILLAR__CLUSTER__DNS__
    }
    .:53 {
        bind __PILLAR__LOCAL__DNS__ __PILLAR__DNS__SERVER__
        forward . __PILLAR__UPSTREAM__SERVERS__
    }
---
# It has the DNS Service's label, and must not get its address.
apiVersion: v1
kind: Service
metadata:
  name: kube-dns-upstream
  namespace: kube-system
  labels: {k8s-app: kube-dns}
spec:
  selector: {k8s-app: kube-dns}
  ports:
  - {name: dns, port: 53, protocol: UDP}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: node-local-dns, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: node-local-dns}
  template:
    metadata:
      labels: {app: node-local-dns}
    spec:
      containers:
      - name: cache
        image: registry.k8s.io/dns/k8s-dns-node-cache:1
        args: ["-localip", "__PILLAR__LOCAL__DNS__,__PILLAR__DNS__SERVER__"]
        livenessProbe:
          httpGet:
            host: __PILLAR__LOCAL__DNS__
            port: 8080
        volumeMounts:
        - {name: settings, mountPath: /etc/coredns}
      volumes:
      - name: settings
        configMap:
          name: node-local-dns
