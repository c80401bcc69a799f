apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: split-client-bundle-readers
  namespace: kube-system
  labels:
    app.kubernetes.io/managed-by: krmkit
  annotations:
    krmkit.dev/generated-by: SplitTrust/split
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:serviceaccounts
