apiVersion: krmkit.dev/v1
kind: Pipeline
metadata: {name: secrets}
spec:
  steps:
  - kind: DecryptSops
    spec:
      secrets: [{name: api, namespace: shop, envs: [api.enc.env]}]
