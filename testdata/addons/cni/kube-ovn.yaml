apiVersion: apps/v1
kind: Deployment
metadata: {name: kube-ovn-controller, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: kube-ovn-controller}
  template:
    metadata:
      labels: {app: kube-ovn-controller}
    spec:
      containers:
      - name: controller
        image: docker.io/kubeovn/kube-ovn:v1
        args:
        - /kube-ovn/start-controller.sh
        - --default-cidr=10.16.0.0/16
        - --default-gateway=10.16.0.1
        - --node-switch-cidr=100.64.0.0/16
        - --service-cluster-ip-range=10.96.0.0/12
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-ovn-cni, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: kube-ovn-cni}
  template:
    metadata:
      labels: {app: kube-ovn-cni}
    spec:
      containers:
      - name: server
        image: docker.io/kubeovn/kube-ovn:v1
        command: [bash, /kube-ovn/start-cniserver.sh]
        args:
        - --service-cluster-ip-range=10.96.0.0/12
      # The same image, in a program that takes no range.
      - name: switch
        image: docker.io/kubeovn/kube-ovn:v1
        command: [/kube-ovn/start-ovs.sh]
