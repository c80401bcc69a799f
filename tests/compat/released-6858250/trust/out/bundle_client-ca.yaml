apiVersion: trust.cert-manager.io/v1alpha1
kind: Bundle
metadata:
  name: client-ca
  annotations:
    krmkit.dev/trust-namespace: c1
    krmkit.dev/generated-by: SplitTrust/split
  labels:
    app.kubernetes.io/managed-by: krmkit
spec:
  sources:
  - secret:
      name: control-plane-signer
      key: tls.crt
  target:
    configMap:
      key: ca.crt
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: In
        values:
        - c1
