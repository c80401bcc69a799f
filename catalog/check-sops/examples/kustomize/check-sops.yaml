apiVersion: krmkit.dev/v1
kind: CheckSops
metadata:
  name: check-sops
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: krmkit
