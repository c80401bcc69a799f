apiVersion: v1
kind: Secret
metadata:
    name: hcloud
    namespace: kube-system
stringData:
    HCLOUD_TOKEN: ENC[AES256_GCM,data:/tUs6GzM7VkvuqgHAMtfaw==,iv:B3APCWBCKUvVLL1Z9TrNmEp+rHYD5VxFnP3zICSe5cY=,tag:PlxI5ihtOtR6VZFKPaV2Rg==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBMNGhzQVYwNnFqbnVSbEYw
            b1A0TjNYTExpM1VOcHpFMVkxSE5qTk82eG5zCmlZQ2VOamxFRjJQbjlQRlhidVdp
            dm1DOGYvdG5Uc1dKTytZOFE1ZkF3eTQKLS0tIEJ5QVRnV0tWcVhzSnNBL1AzcFVn
            bDBrcmF2T0E5MVZqTzc2aFhZRjlnQ2sKMjXQl++120P73XdSiF2NLZ9eOTLGa3dy
            Lqxai7udNk1tM0XAIGIoEAThqJNuiXorh/lggC/Q2KKM98nMUgzmJA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1xa7484jygsxplak3mau8xmckvr9upzay7kx6yc4nv05t0gpjj3ps6laa4r
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T17:45:10Z"
    mac: ENC[AES256_GCM,data:zS3TJ4oAgswFVyWeXvs4GS66+sJJ2FbPLl83nmDtbKtEmGhav6PJZ4DtlwaBNQJZZh4hhsIizr5KdmNWZHL+oHCDKSwCGLHVRDhR40urwMtE1hQdtdGPXLDwB/+ZlkP9efXEKFf+IqHccVSE6Xd13+eDgWTcx/P4Rdz+MA0iQTg=,iv:FNPgfd2fmdM2XZFtr8tJTeUT65aAJahrAD+R+WUZSFc=,tag:JklxKMRZ0uZFTqUmdEg0JQ==,type:str]
    version: 3.13.1
