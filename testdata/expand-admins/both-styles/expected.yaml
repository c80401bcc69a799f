# [info] ExpandAdmins/admins spec.administrators[1]: GitHub puts IDs into sub for a repository created, renamed or moved after 2026-07-15, or opted in; if yours is one (myOrg/myRepo, myOrg/infra), it needs a github entry with ownerID and repositoryID (config.yaml:6)
---
apiVersion: v1
kind: Namespace
metadata: {name: team-a}  # Left as it is.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: admins-cluster-admin-3b2a092e8d
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: ExpandAdmins/admins
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: actions-oidc:repo:myOrg/infra:environment:prod
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: actions-oidc:repo:myOrg/myRepo:ref:refs/heads/main
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: admin@example.com
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: admins-admin-9a4b67e28c
  namespace: team-a
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: ExpandAdmins/admins
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: admin
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: devs
- kind: ServiceAccount
  name: deployer
  namespace: ci
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: alice@example.com
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: admins-admin-9a4b67e28c
  namespace: team-b
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: ExpandAdmins/admins
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: admin
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: devs
- kind: ServiceAccount
  name: deployer
  namespace: ci
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: alice@example.com
