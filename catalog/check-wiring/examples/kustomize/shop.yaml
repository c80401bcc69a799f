# kustomize adds the hash to this reference after the function has run, which is no finding.
apiVersion: v1
kind: Pod
metadata: {name: shop, namespace: default}
spec:
  containers:
  - name: shop
    image: registry.example.com/shop:1
    envFrom:
    - configMapRef: {name: settings}
