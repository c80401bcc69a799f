# No finding: Flux fills the placeholder in.
apiVersion: v1
kind: Secret
metadata:
  name: backup
stringData:
  password: ${BACKUP_PASSWORD}
