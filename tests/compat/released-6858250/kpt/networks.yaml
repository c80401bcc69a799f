apiVersion: krmkit.dev/v1
kind: InjectCIDRs
metadata:
  name: networks
  annotations: {config.kubernetes.io/local-config: "true"}
