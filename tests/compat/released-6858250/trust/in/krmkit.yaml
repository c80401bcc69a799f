---
apiVersion: krmkit.dev/v1
kind: SplitTrust
metadata:
  name: split
  annotations: {config.kubernetes.io/local-config: "true"}
spec:
  rootIssuer: {kind: Issuer, name: root-ca}
  signers:
  - {name: control-plane, certificates: [controller-manager], bundles: [client-ca]}
  trustNamespace: c1
  phase: split
---
apiVersion: krmkit.dev/v1
kind: CheckTrust
metadata:
  name: check
  annotations: {config.kubernetes.io/local-config: "true"}
