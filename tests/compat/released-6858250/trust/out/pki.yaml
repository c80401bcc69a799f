# One root signs everything, so the bundle in every pod verifies the controller manager's certificate.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: self-signed, namespace: c1}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: root-ca, namespace: c1}
spec:
  isCA: true
  commonName: root-ca
  secretName: root-ca
  duration: 87600h
  privateKey: {rotationPolicy: Never}
  issuerRef: {name: self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: root-ca, namespace: c1}
spec:
  ca: {secretName: root-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: serving, namespace: c1}
spec:
  dnsNames: [kube-apiserver, kubernetes.default.svc]
  secretName: serving
  usages: [digital signature, server auth]
  issuerRef: {name: root-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: controller-manager, namespace: c1}
spec:
  commonName: system:kube-controller-manager
  secretName: controller-manager
  usages: [digital signature, client auth]
  issuerRef: {name: control-plane-signer}
