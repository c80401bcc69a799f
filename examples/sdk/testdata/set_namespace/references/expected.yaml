apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
  namespace: shop # moves with the package
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: web
  annotations:
    config.kubernetes.io/depends-on: /namespaces/shop/ServiceAccount/web,/namespaces/other/Secret/key
subjects:
- kind: ServiceAccount
  name: web
  namespace: shop
- kind: User
  name: admin@example.com
---
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  name: ca
