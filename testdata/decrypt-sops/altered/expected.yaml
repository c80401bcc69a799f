# [error] ConfigMap/db: the MAC does not match, and its source file was not found. Either it was altered, or a tool such as kustomize has rewritten it; list the file in spec.files, as a generator; or make it a local entry of the kustomization, under KRMKIT_ROOT and mounted into any container; or set spec.mac to skip, and go without the check (input.yaml:1)
---
apiVersion: v1
kind: ConfigMap
metadata:
    name: db # clear comment
stringData:
    username: ENC[AES256_GCM,data:OujDUQ==,iv:ofRS7BAEkbInQ0VRWNbHmrPpX3yN3N2C/Yum9cz2VAw=,tag:wSEI5sEwbFCTatBw08lulQ==,type:str]
    password: ENC[AES256_GCM,data:5lx6,iv:CS2nqQSFQf4pIAQQItaIToK6FsrnClr5BoqGf9v3I3g=,tag:YOOMrJPNNY0n1RIKYetAaA==,type:str]
    ca.crt: ENC[AES256_GCM,data:mVPS7I+Ov0+kzNxP40KqbM0E,iv:9/8zKYO3OSxyNJQ4U5omudqLlq+/u1sjIqSCVdy/zbA=,tag:bGQjFTWu95ZOY4FBHDqyhA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB0b1Uwc2ZuYTdlV1hNMmhJ
            L3p6MWt3L2Vua1ptUFlMTTNNamY1Z3UxckVRClZrYWdjcWU1RllLeFpzTVRwRXlj
            RlBvWml4T1hDTVFRc3RiSDA4RTdUOGMKLS0tIExhb3ZpQTd3OVEyWjVaSVBUVDZE
            eXhNU3BWM2wzTm02VzA2aFdxYStvRW8KN1iOEU1KwwZwL3e0GuXCBm3uisc9yQGW
            zrZNYxEBXpT+FNgbhOU61u13yilE7A77fBx1xNdVrDAV73pa5yU5VQ==
            -----END AGE ENCRYPTED FILE-----
          recipient: age12ly8a3sld9th48w5wp2c99twsxzvtzdnqsy5dm2v7pmgys7l4g9qqyajju
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T11:25:37Z"
    mac: ENC[AES256_GCM,data:+7uLwZSDjA9WsqdV3iyuzomucLZm+Hy1546uXKBEUYUAQxKdsYZ6DAlyJ67ny42x2232D/vXr34PL+A9QSlzMQ14Q9a8uFVe1rqp9r5I0Dujne4/jnyVwrbkFpeBEhNPlzzAY8hKFVYIZs0AoePw+8ZygE1RoT4IMlXt3yToS3I=,iv:gJ9/487zN4+B2s2VvsJi/EcjmQERXNTLlwvpMSR673E=,tag:fcOLE/6itA4CSBDjmEpZ9Q==,type:str]
    version: 3.13.1
