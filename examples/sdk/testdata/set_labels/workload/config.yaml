apiVersion: fn.kpt.dev/v1alpha1
kind: SetLabels
metadata:
  name: config
labels:
  tier: shop
  canary: "no"
