apiVersion: krmkit.dev/v1
kind: CheckWiring
metadata:
  name: check-wiring
spec:
  ignore: [wiring/missing-port]
