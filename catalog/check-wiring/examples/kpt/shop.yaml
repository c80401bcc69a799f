# The ConfigMap's name is mistyped in the pod.
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: default}
data: {MODE: live}
---
apiVersion: v1
kind: Pod
metadata: {name: shop, namespace: default}
spec:
  containers:
  - name: shop
    image: registry.example.com/shop:1
    envFrom:
    - configMapRef: {name: setings}
