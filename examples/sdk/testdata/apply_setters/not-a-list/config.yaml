apiVersion: v1
kind: ConfigMap
metadata:
  name: config
data:
  zones: b
