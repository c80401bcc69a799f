apiVersion: v1
data:
  MODE: live
kind: ConfigMap
metadata:
  name: settings-7td2c72bg8
  namespace: default
---
apiVersion: v1
kind: Pod
metadata:
  name: shop
  namespace: default
spec:
  containers:
  - envFrom:
    - configMapRef:
        name: settings-7td2c72bg8
    image: registry.example.com/shop:1
    name: shop
