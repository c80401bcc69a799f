apiVersion: v1
kind: Secret
metadata:
  name: sample
  annotations: {krmkit.dev/check-sops: skip}
  namespace: database
stringData:
  password: not-a-real-password
