# [error] Deployment/cluster-a/kube-apiserver spec.template.spec.containers[0].command: --client-ca-file: the client bundle, Secret/cluster-a/client-signer tls.crt, is not separate from the pods' bundle, Secret/cluster-a/root-ca tls.crt (--root-ca-file): they are joined by the chain Certificate/client-signer <- Certificate/root-ca; give its clients a separate self-signed signer [rule shared-ca, name Secret/cluster-a/client-signer] (input.yaml:102)
# [error] Certificate/cluster-a/kcm spec.issuerRef: --kubeconfig: the client certificate in Secret/cluster-a/kcm tls.crt verifies against the pods' bundle, Secret/cluster-a/root-ca tls.crt, by the chain Certificate/kcm <- Certificate/client-signer <- Certificate/root-ca; issue it from a separate self-signed signer [rule client-verifies, name Secret/cluster-a/kcm] (input.yaml:80)
# [warning] Deployment/cluster-a/kube-apiserver spec.template.spec.containers[0].command: --client-ca-file: nothing in the list lets workloads read the client bundle; bind those workloads to kube-system's extension-apiserver-authentication-reader [rule unpublished, name Secret/cluster-a/client-signer] (input.yaml:102)
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: self-signed
  namespace: cluster-a
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: root-ca
  namespace: cluster-a
spec:
  commonName: root-ca
  secretName: root-ca
  isCA: true
  duration: 87600h
  privateKey:
    rotationPolicy: Never
  issuerRef:
    name: self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: root-ca
  namespace: cluster-a
spec:
  ca:
    secretName: root-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: client-signer
  namespace: cluster-a
spec:
  commonName: client-signer
  secretName: client-signer
  isCA: true
  duration: 87600h
  privateKey:
    rotationPolicy: Never
  issuerRef:
    name: root-ca
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: client-signer
  namespace: cluster-a
spec:
  ca:
    secretName: client-signer
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: apiserver
  namespace: cluster-a
spec:
  commonName: kube-apiserver
  secretName: apiserver
  dnsNames: [kube-apiserver, kubernetes.default.svc]
  usages: [digital signature, server auth]
  issuerRef:
    name: root-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: kcm
  namespace: cluster-a
spec:
  commonName: system:kube-controller-manager
  secretName: kcm
  usages: [digital signature, client auth]
  issuerRef:
    name: client-signer
---
# Only the flags that concern certificates are shown.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kube-apiserver
  namespace: cluster-a
spec:
  selector:
    matchLabels:
      app: kube-apiserver
  template:
    metadata:
      labels:
        app: kube-apiserver
    spec:
      containers:
      - name: kube-apiserver
        image: registry.k8s.io/kube-apiserver:v1.34.3
        command:
        - kube-apiserver
        - --client-ca-file=/pki/client-ca/ca.crt
        - --tls-cert-file=/pki/serving/tls.crt
        - --tls-private-key-file=/pki/serving/tls.key
        volumeMounts:
        - name: client-ca
          mountPath: /pki/client-ca
        - name: serving
          mountPath: /pki/serving
      volumes:
      - name: client-ca
        secret:
          secretName: client-signer
          items:
          - key: tls.crt
            path: ca.crt
      - name: serving
        secret:
          secretName: apiserver
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kube-controller-manager
  namespace: cluster-a
spec:
  selector:
    matchLabels:
      app: kube-controller-manager
  template:
    metadata:
      labels:
        app: kube-controller-manager
    spec:
      containers:
      - name: kube-controller-manager
        image: registry.k8s.io/kube-controller-manager:v1.34.3
        command:
        - kube-controller-manager
        - --kubeconfig=/pki/kubeconfig/kubeconfig
        - --root-ca-file=/pki/root/ca.crt
        volumeMounts:
        - name: kubeconfig
          mountPath: /pki/kubeconfig
        - name: client
          mountPath: /pki/client
        - name: root
          mountPath: /pki/root
      volumes:
      - name: kubeconfig
        configMap:
          name: kubeconfig
      - name: client
        secret:
          secretName: kcm
      - name: root
        secret:
          secretName: root-ca
          items:
          - key: tls.crt
            path: ca.crt
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kubeconfig
  namespace: cluster-a
data:
  kubeconfig: |
    apiVersion: v1
    kind: Config
    current-context: local
    contexts:
    - {name: local, context: {cluster: local, user: local}}
    clusters:
    - name: local
      cluster:
        server: https://kube-apiserver:6443
        certificate-authority: /pki/root/ca.crt
    users:
    - name: local
      user:
        client-certificate: /pki/client/tls.crt
        client-key: /pki/client/tls.key
