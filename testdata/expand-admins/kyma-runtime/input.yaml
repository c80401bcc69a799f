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
