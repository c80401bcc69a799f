apiVersion: v1
kind: Service
metadata: {name: queue, namespace: default}
spec:
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: default}
data: {QUEUE: "queue.default.svc:8080"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: more, namespace: default}
data: {QUEUE: queue.data.svc}
