# [info] ExpandAdmins/admins spec.providers[1].administrators[0]: GitHub puts IDs into sub for a repository created, renamed or moved after 2026-07-15, or opted in; if yours is one (example/infra, example/shop), it needs a github entry with ownerID and repositoryID
apiVersion: v1
kind: Namespace
metadata:
  labels:
    team: finance
  name: billing
---
apiVersion: v1
kind: Namespace
metadata:
  labels:
    team: web
  name: shop
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    krmkit.dev/generated-by: ExpandAdmins/admins
  labels:
    app.kubernetes.io/managed-by: krmkit
  name: admins-edit-5e77c94e92
  namespace: shop
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: edit
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: staff:web-developers
- kind: ServiceAccount
  name: deployer
  namespace: ci
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: actions-oidc:repo:example/shop:ref:refs/heads/main
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  annotations:
    krmkit.dev/generated-by: ExpandAdmins/admins
  labels:
    app.kubernetes.io/managed-by: krmkit
  name: admins-cluster-admin-3b2a092e8d
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: actions-oidc:repo:example/infra:environment:prod
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: staff:admin@example.com
