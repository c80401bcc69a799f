apiVersion: example.com/v1
kind: App
metadata:
  name: web
spec:
  replicas: 3 # kpt-set: ${replicas}
  version: "1.10" # kpt-set: ${tag}
  containers:
  - image: nginx:1.10 # kpt-set: ${image}:${tag}
  zones: # kpt-set: ${zones}
  - b
  - 1.10
