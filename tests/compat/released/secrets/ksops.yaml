apiVersion: viaduct.ai/v1
kind: ksops
metadata: {name: ksops}
files: [in/db.enc.yaml]
secretFrom:
- {metadata: {name: api, namespace: shop, labels: {a: b}, annotations: {c: d}}, type: Opaque, envs: [in/api.enc.env], files: [], binaryFiles: []}
