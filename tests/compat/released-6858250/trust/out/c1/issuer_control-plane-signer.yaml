apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: control-plane-signer
  namespace: c1
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: SplitTrust/split
spec:
  ca:
    secretName: control-plane-signer
