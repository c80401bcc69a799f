apiVersion: v1
kind: Secret
metadata:
  name: backup
  namespace: database
stringData:
  password: not-a-real-password
