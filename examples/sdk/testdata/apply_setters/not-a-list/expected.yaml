# [error] App/web spec.zones: the setter zones must be a list, such as [a, b] (input.yaml:11)
---
apiVersion: example.com/v1
kind: App
metadata:
  name: web
spec:
  replicas: 1 # kpt-set: ${replicas}
  version: "1.9" # kpt-set: ${tag}
  containers:
  - image: nginx:1.9 # kpt-set: ${image}:${tag}
  zones: # kpt-set: ${zones}
  - a
