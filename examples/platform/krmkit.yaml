# yaml-language-server: $schema=../../catalog/schema.json
apiVersion: krmkit.dev/v1
kind: Pipeline
metadata:
  name: c1
spec:
  steps:
  - kind: CheckSops
  - kind: DecryptSops
  - kind: InjectCIDRs
  - kind: ExpandAdmins
    spec:
      administrators:
      - admin@example.com
      - actions-oidc:repo:example/infra:ref:refs/heads/main
  - kind: SplitTrust
    spec:
      rootIssuer: {kind: Issuer, name: root-ca}
      signers:
      - {name: control-plane, certificates: [controller-manager], bundles: [client-ca]}
      trustNamespace: c1
      phase: split # A live cluster goes through trust-both and reissue first.
  - kind: CheckTrust
  - kind: CheckWiring
  # Last, since it packs the objects as the other steps leave them.
  - kind: PlanAddons
    spec:
      backend: crs
      addons:
      - name: cni
        select: {labels: {addon: cni}}
      - name: dns
        select: {labels: {addon: dns}}
      - name: backup
        select: {labels: {addon: backup}}
      - name: access
        select: {group: rbac.authorization.k8s.io}
