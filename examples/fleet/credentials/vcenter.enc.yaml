apiVersion: v1
kind: Secret
metadata:
    name: vcenter
    namespace: fleet
stringData:
    username: ENC[AES256_GCM,data:IIKjcP6q3A==,iv:eCrG2eKBRQkNTX4Ntj/wfB505Z1numS8YFO7iihDGFY=,tag:oCS+ek4Qz1D/v4oAMwFENQ==,type:str]
    password: ENC[AES256_GCM,data:meb9RlN6iUzNmry08X35JLk25A==,iv:hIhzMiX1U0rZmstWFgnwVbC/nMDj1LlaKg5xxJpLb4w=,tag:SXzZkyF379KQ05TMQNrpPg==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB6bzBjeDEyR1RQYVpERGdm
            VHc4Z2hSZjJBYjc2Yk14NlRUN1o2SExrRXdvCjFUT1pLTXVwMXFabGdab3FPQjVX
            WExCVEZtZXlSMkNUOXFjZkdLMkphS0UKLS0tIDk5bFVPSjdOR2JpYVczbWJQVjFS
            eDF2dWFXaWpzZmpNWHY0MTRQWjRzbWcKU9tR8NfNwc7SYpGiKeyQZd55ut8vx7Vk
            zQlZK9+ccXu8aBKZi4Duwy1jObN2miMJPpnoepeLEBDqrSdBGFFPSw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1xa7484jygsxplak3mau8xmckvr9upzay7kx6yc4nv05t0gpjj3ps6laa4r
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T17:45:10Z"
    mac: ENC[AES256_GCM,data:HuH2IzWj1qNLyUYFD/iLZ2n0MJ/iM6IgdHnXgLe14L/zuMR2qzjwqyUcuVjnIym0mJCgiksJkWuLrdfsRDpTDlidQMj64V2QzyaIma5yB9AWYMPeKqRE/l4Jf2wlM/G0X4ECAa0GspxGZnG4fUS1FpE2W2JZ+Ks4qu1CfjI/M3w=,iv:3U3wOBdSqhAcwp+M0jE0hOL9TWt7ixdQx4wb86M6Z4w=,tag:ajNwEcf3ilOdGVjOAx+I4g==,type:str]
    version: 3.13.1
