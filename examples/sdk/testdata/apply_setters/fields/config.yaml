apiVersion: v1
kind: ConfigMap
metadata:
  name: config
data:
  replicas: "3"
  tag: "1.10"
  zones: "[b, 1.10]"
