apiVersion: krmkit.dev/v1
kind: CheckWiring
metadata:
  name: check-wiring
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: krmkit
