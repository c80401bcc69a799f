---
apiVersion: krmkit.dev/v1
kind: InjectCIDRs
metadata:
  name: networks
  annotations: {config.kubernetes.io/local-config: "true"}
---
apiVersion: krmkit.dev/v1
kind: ExpandAdmins
metadata:
  name: admins
  annotations: {config.kubernetes.io/local-config: "true"}
spec:
  administrators:
  - admin@example.com
  grants:
  - {clusterRole: view, clusterWide: true, subjects: [{group: auditors}]}
---
apiVersion: krmkit.dev/v1
kind: PlanAddons
metadata:
  name: addons
  annotations: {config.kubernetes.io/local-config: "true"}
spec:
  backend: flux
  source: {name: fleet, path: "out/{cluster}"}
  addons:
  - {name: dns, select: {labels: {addon: dns}}}
  - {name: access, select: {group: rbac.authorization.k8s.io}}
