# [warning] Runtime/kcp-system/shop spec.security.administrators[2]: no known provider can produce the user 'forgotten@example.com' (their prefixes: 'staff:', 'kyma-oidc-0/'); check it against a token, list it under its provider, or declare the provider that is missing (input.yaml:19)
# [info] Runtime/kcp-system/shop spec.security.administrators[1]: GitHub puts IDs into sub for a repository created, renamed or moved after 2026-07-15, or opted in; if yours is one (example/infra), it needs a github entry with ownerID and repositoryID (input.yaml:18)
---
apiVersion: infrastructuremanager.kyma-project.io/v1
kind: Runtime
metadata:
  name: shop
  namespace: kcp-system
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  shoot:
    kubernetes:
      kubeAPIServer:
        oidcConfig: {issuerURL: "https://login.example.com", clientID: k8s, usernameClaim: sub, usernamePrefix: "staff:"}
        additionalOidcConfig:
        - issuerURL: https://token.actions.githubusercontent.com
  security:
    administrators:
    - staff:admin@example.com
    - kyma-oidc-0/repo:example/infra:environment:prod
    - forgotten@example.com
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: runtime-cluster-admin-bff73150dd
  annotations:
    krmkit.dev/source: Runtime/kcp-system/shop
    krmkit.dev/generated-by: ExpandAdmins/admins
  labels:
    app.kubernetes.io/managed-by: krmkit
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: forgotten@example.com
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: kyma-oidc-0/repo:example/infra:environment:prod
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: staff:admin@example.com
