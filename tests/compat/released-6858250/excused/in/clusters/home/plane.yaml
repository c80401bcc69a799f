apiVersion: v1
kind: Pod
metadata: {name: plane, namespace: kube-system}
spec:
  containers:
  - {name: kube-apiserver, args: [--client-ca-file=/pki/ca.crt]}
  - {name: kube-controller-manager, args: [--root-ca-file=/pki/ca.crt]}
