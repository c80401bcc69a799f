apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: control-plane-signer
  namespace: c1
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: SplitTrust/split
spec:
  isCA: true
  commonName: control-plane-signer
  secretName: control-plane-signer
  duration: 87600h
  privateKey:
    algorithm: ECDSA
    size: 256
    rotationPolicy: Never
  usages:
  - cert sign
  - crl sign
  - digital signature
  issuerRef:
    group: cert-manager.io
    kind: Issuer
    name: control-plane-signer-self
