apiVersion: v1
kind: Secret
metadata:
    name: db
stringData:
    username: ENC[AES256_GCM,data:zd8K4A==,iv:QExZccCS8xZKmJIH/9ZxA1c5GBuUk4U9HeADUXVKqEA=,tag:S8tqGB5sK9XAhqNmcA5FAQ==,type:str]
    password: ENC[AES256_GCM,data:tlo+wqUtHhqEs6gycMWYwQ==,iv:+PTvoxgbRIaAmR62Fd3UjUrUkSvG8SdZ+5t5V8v3blo=,tag:NTndiKCOLNQfBMocbmV6fQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBhU0wxVTVmanFmK01GR2x3
            aU9jR0d0dk5QM2dCUFVqcjJIRGV1bENKeTJvCnFtbzJtbGdnWjhJS21QRU55TlZB
            bEplaER4SjNFamRERUJsRmdRbzZodE0KLS0tIDdtb2NBRGEyS255YnNBSm5pZGVN
            aHdEdXNSQy9CcUVtSEoyZC9qb2U2VDAKQMoUuOO2h9fqehYKTaHrGpnB4UShyg8o
            PhW6rFwZiwN8XjePU17dkJfFy2puEpmAtj0koYwmhtu+DDSwRHu2xw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1738rtgdhukr47s07u82fqnr4lgmgyzw9yyqzcmqq56hrk0c23aaqa94zqf
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T11:13:14Z"
    mac: ENC[AES256_GCM,data:vS+Vts68F7zNAc+ZFXS5PCo68hgJbSrJYyzdwjFIW9SyrsN2SwUYUbDEYrgjL+w8qpnuRQKaJTVH+8SwjzGj8iYYlooRMWrUqQqkZgLjbJKTpf+Bm9EcXyUYZ9JEUJCAXp9NXNthwhOGHm1oa+XSfmuxaAVrJ1a5H5pPy5BRhqg=,iv:IAITBLL2HqrsUWS6j7Uzl5Kajlm4h2PaR55vUwDNEAI=,tag:KaFybQjiuFirDo0Pg06VpA==,type:str]
    version: 3.13.1
