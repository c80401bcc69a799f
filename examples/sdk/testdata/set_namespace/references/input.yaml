apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
  namespace: old # moves with the package
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: web
  annotations:
    config.kubernetes.io/depends-on: /namespaces/old/ServiceAccount/web,/namespaces/other/Secret/key
subjects:
- kind: ServiceAccount
  name: web
  namespace: old
- kind: User
  name: admin@example.com
---
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  name: ca
