# Cut down to what concerns certificates.
apiVersion: apps/v1
kind: Deployment
metadata: {name: control-plane, namespace: c1}
spec:
  selector:
    matchLabels: {app: control-plane}
  template:
    metadata:
      labels: {app: control-plane}
    spec:
      containers:
      - name: kube-apiserver
        image: registry.example.com/kube-apiserver:v1.34.3
        command:
        - kube-apiserver
        - --client-ca-file=/etc/krmkit/bundles/client-ca/ca.crt
        - --tls-cert-file=/pki/serving/tls.crt
        - --tls-private-key-file=/pki/serving/tls.key
        volumeMounts:
        - {name: root, mountPath: /pki/root}
        - {name: serving, mountPath: /pki/serving}
        - name: krmkit-client-ca
          mountPath: /etc/krmkit/bundles/client-ca
          readOnly: true
      - name: kube-controller-manager
        image: registry.example.com/kube-controller-manager:v1.34.3
        command:
        - kube-controller-manager
        - --kubeconfig=/etc/kubeconfig/value
        - --root-ca-file=/pki/root/ca.crt
        volumeMounts:
        - {name: root, mountPath: /pki/root}
        - {name: client, mountPath: /pki/client}
        - {name: kubeconfig, mountPath: /etc/kubeconfig}
      volumes:
      - name: root
        secret:
          secretName: root-ca
          items: [{key: tls.crt, path: ca.crt}]
      - name: serving
        secret: {secretName: serving}
      - name: client
        secret: {secretName: controller-manager}
      - name: kubeconfig
        configMap: {name: kubeconfig}
      - name: krmkit-client-ca
        configMap:
          name: client-ca
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kubeconfig, namespace: c1}
data:
  value: |
    apiVersion: v1
    kind: Config
    current-context: c1
    contexts:
    - {name: c1, context: {cluster: c1, user: c1}}
    clusters:
    - {name: c1, cluster: {server: "https://kube-apiserver:6443", certificate-authority: /pki/root/ca.crt}}
    users:
    - {name: c1, user: {client-certificate: /pki/client/tls.crt, client-key: /pki/client/tls.key}}
