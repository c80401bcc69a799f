apiVersion: krmkit.dev/v1
kind: CheckWiring
metadata:
  name: check-wiring
  annotations:
    config.kubernetes.io/local-config: "true"
