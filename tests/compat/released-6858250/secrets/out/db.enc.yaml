apiVersion: v1
kind: Secret
metadata:
    name: db
stringData:
    username: shop
    password: example-password
