apiVersion: v1
kind: Secret
metadata:
  name: api-959d6f7c2h
  namespace: shop
type: Opaque
data:
  API_TOKEN: ZXhhbXBsZS10b2tlbg==
