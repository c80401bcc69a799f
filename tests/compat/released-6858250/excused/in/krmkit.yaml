apiVersion: krmkit.dev/v1
kind: Repository
metadata: {name: home}
spec:
  clusters:
  - {name: home, entry: clusters/home, definition: talos/talconfig.yaml}
---
apiVersion: krmkit.dev/v1
kind: InjectCIDRs
metadata: {name: networks}
spec: {mode: check}
---
apiVersion: krmkit.dev/v1
kind: CheckSops
metadata: {name: secrets}
spec:
  ignore:
  - archive
  - "*/legacy/*.yaml"
---
apiVersion: krmkit.dev/v1
kind: CheckTrust
metadata: {name: trust}
spec:
  exemptions:
  - {rule: shared-ca, name: /pki/ca.crt, reason: there is one CA}
  - {rule: unresolved, name: [/pki/ca.crt], reason: it is made on the node}
