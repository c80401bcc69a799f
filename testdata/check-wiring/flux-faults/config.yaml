apiVersion: krmkit.dev/v1
kind: CheckWiring
metadata:
  name: check-wiring
