apiVersion: v1
kind: ConfigMap
metadata:
  name: c1-access.1
  namespace: fleet
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
    krmkit.dev/generated-by: PlanAddons/addons
  labels:
    app.kubernetes.io/managed-by: krmkit
data:
  resources.yaml: |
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
      name: admin@example.com
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata:
      name: admins-view-140b0eced0
      labels:
        app.kubernetes.io/managed-by: krmkit
      annotations:
        krmkit.dev/generated-by: ExpandAdmins/admins
    roleRef:
      apiGroup: rbac.authorization.k8s.io
      kind: ClusterRole
      name: view
    subjects:
    - apiGroup: rbac.authorization.k8s.io
      kind: Group
      name: auditors
